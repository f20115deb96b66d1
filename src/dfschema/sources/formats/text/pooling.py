"""Types the CSV files of a table together, as one file of all their rows would be typed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import cast

import numpy as np
import pyarrow as pa

from dfschema.schema import DFSchema, views
from dfschema.sources.files import StoredFile, file_error, in_parallel, shown
from dfschema.sources.folders.drift import match_columns
from dfschema.sources.folders.widening import widest
from dfschema.sources.formats.base import Opener
from dfschema.sources.formats.text.conversion import NOTHING, ONLY_MARKERS, TEXT, Reading
from dfschema.sources.formats.text.csv import CsvSource, Readings
from dfschema.sources.formats.text.decoding import Text
from dfschema.sources.formats.text.evidence import Evidence
from dfschema.sources.formats.text.inference import Ambiguity, choose_readings
from dfschema.sources.formats.text.survey import Survey, survey_csv
from dfschema.sources.options import TextOptions
from dfschema.text import fold_case, listing, quoted
from dfschema.types import is_null, is_string


class CsvPool:
    """Costs the sum of the files' widths.

    Files with different delimiters come from different programs, so they are no evidence for each
    other's decimal mark or order of dates.
    """

    def __init__(self, texts: Sequence[Text], options: TextOptions) -> None:
        self._options = options
        self._surveys = in_parallel(lambda text: survey_csv(text, options), texts)
        labels = {each.names: each.text.file.label for each in reversed(self._surveys)}
        headings = list(dict.fromkeys(each.names for each in self._surveys))
        self._names, places = match_columns(
            list(map(list, headings)), [labels[each] for each in headings]
        )
        self._places = {
            names: np.asarray(at, np.intp) for names, at in zip(headings, places, strict=True)
        }
        groups = defaultdict(list)
        for survey in self._surveys:
            groups[survey.parser.dialect.delimiter].append(survey)
        self._readings = {key: self._choose(key, group) for key, group in groups.items()}
        if len(groups) > 1:
            _reconcile(list(self._readings.values()))

    @staticmethod
    def of(files: Sequence[StoredFile], options: TextOptions) -> "CsvPool":
        return CsvPool(in_parallel(lambda file: Text.of(file, options.encoding), files), options)

    def sources(self) -> list[CsvSource]:
        """One for each file. Those with the same columns share their schema."""
        _refuse_stranger(self._surveys)
        forms: dict[tuple[str, tuple[str, ...]], tuple[DFSchema, Readings]] = {}
        sources = []
        for survey in self._surveys:
            key = _, names = survey.parser.dialect.delimiter, survey.names
            if key not in forms:
                readings = [self._readings[key[0]][at] for at in self._places[names].tolist()]
                forms[key] = _schema(names, readings), Readings.of(readings)
            sources.append(CsvSource.of(survey, *forms[key]))
        return sources

    def types(self) -> list[pa.DataType | None]:
        """The types of the table's columns."""
        columns = zip(*self._readings.values(), strict=True)
        return [widest([reading.type for reading in column]) for column in columns]

    def own_schemas(self) -> list[pa.Schema]:
        """What each file would have alone, or the table's type where it would be in doubt."""
        schemas = []
        for _, parser, _, _, _, names, evidence in self._surveys:
            delimiter = parser.dialect.delimiter
            own = choose_readings(evidence, names, delimiter, self._options)
            readings = [
                self._readings[delimiter][at] if isinstance(each, Ambiguity) else each
                for each, at in zip(own, self._places[names], strict=True)
            ]
            schemas.append(_schema(names, readings).to_arrow())
        return schemas

    def _choose(self, delimiter: str, surveys: list[Survey]) -> list[Reading]:
        evidence = Evidence(len(self._names), self._options)
        for survey in surveys:
            evidence.merge(survey.evidence, self._places[survey.names])
        readings = choose_readings(evidence, self._names, delimiter, self._options)
        if Ambiguity not in set(map(type, readings)):
            return cast(list[Reading], readings)
        place, doubt = next((at, e) for at, e in enumerate(readings) if isinstance(e, Ambiguity))
        label, value = self._example(doubt, place, surveys)
        name = quoted(self._names[place])
        raise file_error(label, f"column {name} has {quoted(value)}, {doubt.advice(value)}")

    def _example(self, ambiguity: Ambiguity, place: int, surveys: list[Survey]) -> tuple[str, str]:
        """The first file and value that show a doubt."""
        examples = (
            (survey.text.file.label, value)
            for survey in surveys
            for position in np.flatnonzero(self._places[survey.names] == place).tolist()
            for value in map(ambiguity.example, survey.texts(position))
            if value
        )
        return next(examples, (surveys[0].text.file.label, ""))


def _reconcile(groups: list[list[Reading]]) -> None:
    """Makes a column text in all groups, unless one type holds the values of each."""
    for place, readings in enumerate(zip(*groups, strict=True)):
        type = widest([each.type for each in readings if each != ONLY_MARKERS])
        for group, reading in zip(groups, readings, strict=True):
            if type is None or (is_string(type) and reading.type != type):
                group[place] = TEXT
            elif reading == ONLY_MARKERS and not (is_null(type) or is_string(type)):
                group[place] = NOTHING


def _refuse_stranger(surveys: Sequence[Survey]) -> None:
    """Any text passes for CSV, so only its names give away an error page or a headless part."""
    files = Counter(each.header for each in surveys)
    if len(files) == 1:
        return
    # Files without a header have that in common.
    keys = {header: set(map(fold_case, filter(None, header))) or {""} for header in files}
    uses = Counter(name for names in keys.values() for name in names)
    usual = max(files, key=lambda header: (files[header], len(header)))
    strange = [header for header, names in keys.items() if all(uses[name] == 1 for name in names)]
    if strange:
        odd = next((header for header in strange if header != usual), usual)
        one = next(each for each in surveys if each.header == odd)
        other = next(each for each in surveys if each.header != odd)
        names = listing(map(quoted, one.names), len(one.names), limit=3)
        raise file_error(
            one.text.file.label,
            f"none of its columns ({names}) is in another file, such as "
            f"{shown(other.text.file.label)}. If it is damaged or lacks its header, "
            "leave it out with a glob; if no file has a header, pass header=False",
        )


def _schema(names: Sequence[str], readings: Sequence[Reading]) -> DFSchema:
    return views.from_columns(list(names), [each.type for each in readings])


def opener(files: Sequence[StoredFile], options: TextOptions) -> Opener:
    """Text has no types of its own, so the files of a table are opened together."""
    return CsvPool.of(files, options).sources().__getitem__
