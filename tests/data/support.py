"""Making data files, and reading them back."""

import csv
import io
import json

import openpyxl

from whyso.data.loading import read_examples


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_examples(folder / name, **options)


def as_csv(rows, delimiter=",", header=("text", "label")):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows([header, *rows])
    return output.getvalue()


def as_lines(rows):
    return "\n".join(map(json.dumps, rows))


def as_xlsx(**sheets):
    book, output = openpyxl.Workbook(), io.BytesIO()
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    book.save(output)
    return output.getvalue()


def marked(example):
    texts = {"text": example.input} if isinstance(example.input, str) else example.input
    return [texts[field][a:b] for field, spans in example.rationale.spans.items() for a, b in spans]


def evidence(docid, start, end):
    return {"docid": docid, "start_token": start, "end_token": end, "text": "", "start_sentence": 0}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def labelled(examples):
    assert [each.fault for each in examples if each.fault] == []
    return [(each.input, each.label) for each in examples]
