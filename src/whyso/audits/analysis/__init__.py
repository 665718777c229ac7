"""The analysis of an audit: functions from explanations and predictions to plain records.

Rows are given by their position in `AuditRows`, terms by their number in a `TermIndex`, and labels
by their position in a `LabelSpace`. `pipeline.analyse` runs all the steps.
"""
