"""ONNX models, run by onnxruntime.

`model` is the model, `loading` opens an export's files, `graph` calls a session, and `scorers` has
one class for each kind of graph.
"""
