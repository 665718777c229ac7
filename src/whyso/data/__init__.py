"""Reading users' data: from a file, a folder, a data frame or a list to examples.

`loading.read_examples` is the entry point. A file becomes examples in five steps:

1. Bytes become text in `text_files`, in the encoding that `encoding` detects.
2. `formats` detects the format, and parses it: into named `rows`, or into a grid of cells.
3. `grids` finds a grid's header, or names its columns if it has none, which gives `rows` too.
4. The exports of annotation tools become plain rows, and `nested` gives inner values columns.
5. `examples` chooses the columns of the text, the label and the marked spans.

Where a file or a folder holds several `splits`, one is chosen before its rows are read.

A row that cannot be read is kept, with its `fault`. A file that could be read in two ways is
refused, with the option that settles it.

For examples that have been read, `labels` matches their labels to a model's, `rationales` finds
their written explanations, and `holdout` sets test rows aside. `reason_files` and
`reason_entries` read the other kind of file that users give: lists of poor reasons.
"""
