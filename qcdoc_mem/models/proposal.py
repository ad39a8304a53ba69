"""The proposal: six lists of decisions that an extractor suggests, and the schema that asks a model for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from qcdoc_mem.models.records import CATEGORIES, SUMMARY_SECTIONS
from qcdoc_mem.text.words import clean_text


def _text(value: object) -> object:
    return clean_text(value) if isinstance(value, str) else value


def _label(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _ids(value: object) -> object:
    values = [value] if isinstance(value, str) else value
    return [item for item in values if item != ""] if isinstance(values, list | tuple) else values


def _number(value: object) -> object:
    return float("nan") if isinstance(value, bool) else value


def _one_of(*choices: str | float) -> Any:
    """List the choices in the schema only: a wrong label is for a gate to reject, with its own reason."""
    return Field(json_schema_extra={"enum": list(choices)})


_Text = Annotated[str, BeforeValidator(_text)]
_Content = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
_Label = Annotated[str, BeforeValidator(_label)]
_Ids = Annotated[tuple[_Text, ...], BeforeValidator(_ids)]
_Category = Annotated[_Label, _one_of(*CATEGORIES)]
_Scope = Annotated[_Label, _one_of("user", "project", "thread")]
_Authority = Annotated[_Label, _one_of("descriptive", "transactional")]


class _Item(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, item: object) -> object:
        return {key: value for key, value in item.items() if value is not None} if isinstance(item, Mapping) else item


class SummaryEdit(_Item):
    """New text for one summary section."""

    section: Annotated[_Text, _one_of(*SUMMARY_SECTIONS)]
    text: _Text
    quote: _Text = ""
    scope: _Scope = ""
    authority: _Authority = ""


class Addition(_Item):
    """A new fact, which may supersede stored ones."""

    quote: _Text = ""
    content: _Content
    category: _Category = "context"
    confidence: Annotated[float, BeforeValidator(_number), _one_of(0.5, 0.7, 0.8, 0.9, 1.0)] = 0.0
    scope: _Scope = ""
    durability: Annotated[_Label, _one_of("durable", "temporary")] = ""
    authority: _Authority = ""
    valid_days: int = 0
    replaces: _Ids = ()
    avoid: _Text = ""


class Reinforcement(_Item):
    """The user said a stored fact again."""

    id: _Text
    quote: _Text = ""


class Removal(_Item):
    """The user ended or denied a stored fact, or asked to have it forgotten."""

    id: _Text
    quote: _Text = ""
    scope: _Scope = ""
    reason: _Text = ""


class Readjudication(_Item):
    """What becomes of a fact that is due for review."""

    id: _Text
    verdict: Annotated[_Label, _one_of("keep", "extend", "remove")]
    valid_days: int = 0
    reason: _Text = ""


class Merge(_Item):
    """One fact in place of several."""

    ids: _Ids
    content: _Content
    category: _Category = ""


DECISIONS: Mapping[str, type[_Item]] = {
    "summaries": SummaryEdit,
    "add": Addition,
    "reinforce": Reinforcement,
    "remove": Removal,
    "readjudicate": Readjudication,
    "merge": Merge,
}
# Small models under a grammar repeat themselves until a bound stops them. Additions have none at first.
_MAX_ITEMS = {"summaries": len(SUMMARY_SECTIONS), "reinforce": 20, "remove": 10, "readjudicate": 20, "merge": 3}
_FEW_ITEMS = {"summaries": 2, "add": 4, "reinforce": 2, "remove": 2, "readjudicate": 3, "merge": 1}
_SHORT_FIELDS: dict[str, dict[str, int]] = {"string": {"maxLength": 300}, "array": {"maxItems": 3}}
_ItemT = TypeVar("_ItemT", bound=_Item)


@dataclass(frozen=True, slots=True)
class Proposal:
    """What an extractor suggests. Nothing in it is trusted."""

    summaries: tuple[SummaryEdit, ...] = ()
    add: tuple[Addition, ...] = ()
    reinforce: tuple[Reinforcement, ...] = ()
    remove: tuple[Removal, ...] = ()
    readjudicate: tuple[Readjudication, ...] = ()
    merge: tuple[Merge, ...] = ()
    malformed: tuple[tuple[str, object], ...] = ()
    """Each item that could not be read, with the name of its list."""


def read_proposal(data: Mapping[str, object]) -> Proposal:
    """Validate item by item, so that a malformed item spoils no other."""
    malformed: list[tuple[str, object]] = []

    def read(decision: str, model: type[_ItemT]) -> tuple[_ItemT, ...]:
        raw = data.get(decision) or []
        items = []
        for item in raw if isinstance(raw, list) else [raw]:
            try:
                items.append(model.model_validate(item))
            except ValidationError:
                malformed.append((decision, item))
        return tuple(items)

    lists: dict[str, Any] = {decision: read(decision, model) for decision, model in DECISIONS.items()}
    return Proposal(**lists, malformed=tuple(malformed))


def proposal_schema(categories: Sequence[str] = CATEGORIES, *, bounded: bool = False) -> dict[str, Any]:
    """Return a JSON Schema that every provider's strict mode accepts: flat, closed, and with every field required.

    A `bounded` one allows only a few short items.
    """

    def closed(properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    def field(name: str, described: dict[str, Any]) -> dict[str, Any]:
        kept = {key: described[key] for key in ("type", "enum", "items") if key in described}
        if "enum" in kept:
            return kept | ({"enum": list(categories)} if name == "category" else {})
        return kept | (_SHORT_FIELDS.get(kept["type"], {}) if bounded else {})

    def listed(name: str) -> dict[str, Any]:
        most = (_FEW_ITEMS if bounded else _MAX_ITEMS).get(name)
        fields = {key: field(key, described) for key, described in _described(name).items()}
        return {"type": "array", "items": closed(fields), **({"maxItems": most} if most else {})}

    return closed({name: listed(name) for name in DECISIONS})


@cache
def _described(decision: str) -> dict[str, dict[str, Any]]:
    return dict(DECISIONS[decision].model_json_schema()["properties"])
