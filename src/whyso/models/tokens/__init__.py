"""What ONNX graphs and plain torch modules share: networks that take token ids and give logits.

`encoders` turns texts into ids, `truncation` finds what a limit leaves unread, `arguments` matches
the ids to what a network takes, `batches` runs it, and `logits` makes scores of its output. None of
them imports torch.
"""
