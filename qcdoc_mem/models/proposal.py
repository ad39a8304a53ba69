"""The proposal: six lists of decisions that an extractor suggests, and the schema that asks a model for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from qcdoc_mem.models.records import CATEGORIES, SUMMARY_SECTIONS
from qcdoc_mem.text.words import clean_text


def _clean_if_text(value: object) -> object:
    return clean_text(value) if isinstance(value, str) else value


def _normalize_date(value: object) -> object:
    """Accept a year as a number, and drop a time of day. Whether a text is a date is for a gate to check."""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, str):
        return clean_text(value).partition("T")[0]
    return value


def _normalize_label(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _normalize_ids(value: object) -> object:
    """Accept one id in the place of a list, and drop the empty ids with which some models fill a list."""
    if isinstance(value, str):
        value = [value]
    if isinstance(value, list | tuple):
        return [item for item in value if item != ""]
    return value


def _boolean_as_nan(value: object) -> object:
    """Keep a confidence of `true` from being read as 1."""
    return float("nan") if isinstance(value, bool) else value


def _one_of(*choices: str | float) -> Any:
    """List a field's choices in the schema only. Another value is for a gate to reject, with its own reason."""
    return Field(json_schema_extra={"enum": list(choices)})


_Text = Annotated[str, BeforeValidator(_clean_if_text)]
_Date = Annotated[str, BeforeValidator(_normalize_date)]
_Content = Annotated[str, Field(min_length=1), BeforeValidator(_clean_if_text)]
_Label = Annotated[str, BeforeValidator(_normalize_label)]
_Ids = Annotated[tuple[_Text, ...], BeforeValidator(_normalize_ids)]
_Category = Annotated[_Label, _one_of(*CATEGORIES)]
_Scope = Annotated[_Label, _one_of("user", "project", "thread")]
_Authority = Annotated[_Label, _one_of("descriptive", "transactional")]


class _Decision(BaseModel):
    """What the six kinds of decision have in common."""

    kind: ClassVar[str]
    """The name of its list in a proposal, and of the decision in a receipt."""
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, item: object) -> object:
        if not isinstance(item, Mapping):
            return item
        return {key: value for key, value in item.items() if value is not None}


class SummaryEdit(_Decision):
    """New text for one summary section."""

    kind = "summaries"
    section: Annotated[_Text, _one_of(*SUMMARY_SECTIONS)]
    text: _Text
    quote: _Text = ""
    scope: _Scope = ""
    authority: _Authority = ""

    @property
    def content(self) -> str:
        """The new text, under the name that it has in an `Addition` and a `Merge`."""
        return self.text


class Addition(_Decision):
    """A new fact, which may replace stored ones."""

    kind = "add"
    quote: _Text = ""
    content: _Content
    category: _Category = "context"
    confidence: Annotated[float, BeforeValidator(_boolean_as_nan), _one_of(0.5, 0.7, 0.8, 0.9, 1.0)] = 0.0
    scope: _Scope = ""
    durability: Annotated[_Label, _one_of("durable", "temporary")] = ""
    authority: _Authority = ""
    subject: _Text = ""
    valid_from: _Date = ""
    valid_until: _Date = ""
    valid_days: int = 0
    replaces: _Ids = ()
    was_wrong: bool = False
    """What it replaces was never true, and so does not become a past fact."""
    avoid: _Text = ""
    end_quote: SkipJsonSchema[_Text] = ""
    """Later words of the same batch that end the fact, so that it is stored as past. No model is asked for this."""


class Answer(Addition):
    """An addition in the category `answer`, which is something that the assistant said."""


class Remainder(Addition):
    """An addition that keeps the part of a stored fact which is still true."""

    source_id: str


class Reinforcement(_Decision):
    """The user said a stored fact again."""

    kind = "reinforce"
    id: _Text
    quote: _Text = ""


class Removal(_Decision):
    """The user ended or denied a stored fact, or asked to have it forgotten."""

    kind = "remove"
    id: _Text
    quote: _Text = ""
    scope: _Scope = ""
    was_wrong: bool = False
    """The fact was never true, and so does not become a past fact."""
    reason: _Text = ""
    only_disputes: SkipJsonSchema[bool] = False
    """The built-in rules only suspect an ending, so the fact is at most disputed. No model is asked for this."""


class Readjudication(_Decision):
    """A verdict on an old fact that is due to be checked: keep, extend or remove it."""

    kind = "readjudicate"
    id: _Text
    verdict: Annotated[_Label, _one_of("keep", "extend", "remove")]
    valid_days: int = 0
    reason: _Text = ""


class Merge(_Decision):
    """One fact in the place of several."""

    kind = "merge"
    ids: _Ids
    content: _Content
    category: _Category = ""


ProposalItem = SummaryEdit | Addition | Reinforcement | Removal | Readjudication | Merge
"""One decision of any kind."""

DECISIONS: Mapping[str, type[ProposalItem]] = {
    model.kind: model for model in (SummaryEdit, Addition, Reinforcement, Removal, Readjudication, Merge)
}
"""The model of each kind of decision, by the name of its list."""

# Small models that follow a grammar repeat themselves until a bound stops them. Additions have no bound at first. If
# a reply overruns, the batch is tried again with the bounded schema.
_MAX_ITEMS = {"summaries": len(SUMMARY_SECTIONS), "reinforce": 20, "remove": 10, "readjudicate": 20, "merge": 3}
_BOUNDED_MAX_ITEMS = {"summaries": 2, "add": 4, "reinforce": 2, "remove": 2, "readjudicate": 3, "merge": 1}
_BOUNDED_FIELD_LIMITS: dict[str, dict[str, int]] = {"string": {"maxLength": 300}, "array": {"maxItems": 3}}


@dataclass(frozen=True, slots=True)
class Proposal:
    """The decisions that an extractor suggests for one batch. None of them is trusted until it passes the gates."""

    summaries: tuple[SummaryEdit, ...] = ()
    add: tuple[Addition, ...] = ()
    reinforce: tuple[Reinforcement, ...] = ()
    remove: tuple[Removal, ...] = ()
    readjudicate: tuple[Readjudication, ...] = ()
    merge: tuple[Merge, ...] = ()
    malformed: tuple[tuple[str, object], ...] = ()
    """Each item that could not be read, with the name of its list."""

    def items(self) -> list[ProposalItem]:
        """Return all the decisions that could be read."""
        return [*self.summaries, *self.add, *self.reinforce, *self.remove, *self.readjudicate, *self.merge]


def read_proposal(data: Mapping[str, object]) -> Proposal:
    """Read a proposal from its JSON. Each item is validated on its own, so a malformed one spoils no other."""
    decisions: dict[str, Any] = {}
    malformed = []
    for kind, model in DECISIONS.items():
        raw_items = data.get(kind) or []
        if not isinstance(raw_items, list):
            raw_items = [raw_items]
        items = []
        for raw_item in raw_items:
            try:
                items.append(model.model_validate(raw_item))
            except ValidationError:
                malformed.append((kind, raw_item))
        decisions[kind] = tuple(items)
    return Proposal(**decisions, malformed=tuple(malformed))


def proposal_schema(categories: Sequence[str] = CATEGORIES, *, bounded: bool = False) -> dict[str, Any]:
    """Return a JSON Schema that every provider's strict mode accepts: flat, closed, and with every field required.

    A `bounded` schema allows only a few short items.
    """
    max_items = _BOUNDED_MAX_ITEMS if bounded else _MAX_ITEMS
    lists = {}
    for kind in DECISIONS:
        fields = {}
        for name, pydantic_schema in _pydantic_field_schemas(kind).items():
            fields[name] = _field_schema(name, pydantic_schema, categories, bounded=bounded)
        list_schema: dict[str, Any] = {"type": "array", "items": _closed_object_schema(fields)}
        if kind in max_items:
            list_schema["maxItems"] = max_items[kind]
        lists[kind] = list_schema
    return _closed_object_schema(lists)


def _field_schema(
    name: str, pydantic_schema: dict[str, Any], categories: Sequence[str], *, bounded: bool
) -> dict[str, Any]:
    """Return the keywords of a field's schema that strict modes accept."""
    schema: dict[str, Any] = {}
    for keyword in ("type", "enum", "items"):
        if keyword in pydantic_schema:
            schema[keyword] = pydantic_schema[keyword]
    if name == "category":
        schema["enum"] = list(categories)
    if bounded and "enum" not in schema:
        schema.update(_BOUNDED_FIELD_LIMITS.get(schema["type"], {}))
    return schema


def _closed_object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@cache
def _pydantic_field_schemas(kind: str) -> dict[str, dict[str, Any]]:
    return dict(DECISIONS[kind].model_json_schema()["properties"])
