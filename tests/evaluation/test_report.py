import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from egolog_trainer.evaluation.comparisons import compare
from egolog_trainer.evaluation.figures import summarise
from egolog_trainer.evaluation.report import render_report
from egolog_trainer.evaluation.tables import Evaluation
from egolog_trainer.evaluation.timelines import plot_timeline


class Page(HTMLParser):
    def __init__(self, *variants):
        super().__init__()
        results = [summarise(compare(own), {"<i>_n": n}) for n, own in enumerate(variants)]
        self.source = render_report(Evaluation("A test", ["Beware"], results), variants)
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)

    def plot_texts(self):
        pictures = (base64.b64decode(address.split(",")[1]) for address in self.addresses)
        return [text for svg in pictures for text in ElementTree.fromstring(svg).itertext()]


@pytest.mark.filterwarnings("error::UserWarning")
def test_labels_stay_text_and_nothing_is_fetched(outcome):
    labels = ['"><script>', r"$\oops{$", "_茶 & co"]
    spans = [(label, 2 * n, 2 * n + 1) for n, label in enumerate([*labels, "bell\a"])]
    scores = dict.fromkeys((span[0] for span in spans), 0.5)
    page = Page([outcome(spans, spans, scores, name="<script>", group="<script>")])
    assert "script" not in page.tags
    assert {*labels, r"bell\x07"} <= set(page.texts) & set(page.plot_texts())
    assert all(address.startswith("data:") for address in page.addresses)
    assert "url(" not in page.source


def test_a_sweep_details_its_best_variant(outcome):
    truth = [("cup", 0, 4)]
    page = Page([outcome(truth)], [outcome(truth, truth)], [outcome(truth, [("cup", 2, 6)])])
    assert "In detail: <i>_n=1" in page.texts
    assert {"0", "1", "2"} <= set(page.plot_texts())
    assert "<i>_" not in page.source


def test_footage_of_nothing_and_without_scores_has_a_report(outcome):
    assert "object_false_per_hour" in Page([outcome(times=np.empty(0))]).texts


def test_a_thousand_files_make_a_small_page(outcome):
    files = [
        outcome(
            [("cup", 0, 1)] if n % 2 else ["pan"], name=f"{n}.mp4", duration=2, group=str(n % 70)
        )
        for n in range(1000)
    ]
    page = Page(files)
    assert len(page.source) < 300_000
    assert "20 of 500" in page.source
    assert "The first 50 of 70 rows." in page.texts


def test_a_timeline_places_events_and_does_not_grow_with_them(outcome):
    made = outcome([("cup", 1, 2)], [("cup", 5, 5.001)], reviewed=(("object", 0, 8),))
    line = plot_timeline(compare([made])[0].comparisons[0], "a")
    assert (line.tracks[0].truth, line.tracks[0].found) == ("M60 0H120", "M300 0H301")
    assert (line.ignored, line.coverage) == ("M480 0H600", {"watching": "M0 0H600"})
    many = [("cup", start, start + 1) for start in range(0, 7200, 2)]
    busy = outcome(many, many, {"cup": 1}, duration=7200)
    line = plot_timeline(compare([busy])[0].comparisons[0], "a")
    assert len(re.findall("M", line.tracks[0].found)) <= 300
    assert line.marks["1:00:00"] == 0.5
