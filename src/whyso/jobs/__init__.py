"""Resumable jobs: predictions and explanations of many inputs, on local processes or on Dask.

ResumableJob   reuses what the JobStore holds, and asks for the rest
Dispatcher     turns inputs into tasks, and finds the input at fault where one is lost
WorkerPool     runs tasks, several at a time: LocalPool or DaskPool
ModelHost      holds the loaded models: InProcessHost or WorkerProcess
"""
