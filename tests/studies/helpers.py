"""Making a small study, and taking part in it."""

import pandas as pd
import urllib3

from tests.glassbox.boxes import box, reviews
from whyso.studies import store
from whyso.studies.analysis import analyse
from whyso.studies.material import prepare_material
from whyso.studies.plan import read_plan
from whyso.studies.report import RESULTS

HEAD = 'title = "A <b>study</b>"\nconsent = "Agree?"\n'


USUAL = f'{HEAD}data = "rows.csv"\nmodel = "box.json"\n'


HTTP = urllib3.PoolManager(maxsize=100, retries=False, timeout=30)


def make_study(folder, text=None):
    if text:
        box("linear").save(folder / "box.json")
        pd.DataFrame(reviews(80, 2)).to_csv(folder / "rows.csv", index=False)
        (folder / "study.toml").write_text(text)
    store.create(folder, prepare_material(read_plan(folder / "study.toml"), folder))
    return store.StudyStore(folder)


def post(address, **form):
    return HTTP.request("POST", address, fields=form, encode_multipart=False, redirect=False)


def ident(number):
    return f"{number:032x}"


def report(study):
    return " ".join(RESULTS.render(analyse(study), "txt").decode().split())
