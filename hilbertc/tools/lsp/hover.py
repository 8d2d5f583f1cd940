"""What is shown for the name under the cursor: its head, its comment and its shapes."""

from collections.abc import Callable

from hilbertc.check.program import Builtin, Definition, Field, Model, Module, Role
from hilbertc.syntax import tree
from hilbertc.syntax.printer import show_model_head, show_parameter, show_type
from hilbertc.tools import doc
from hilbertc.tools.lsp.capabilities import Markup
from hilbertc.tools.lsp.meanings import Meaning, Meanings
from hilbertc.tools.lsp.shapes import MOST_SHAPES, Shapes


def head(meaning: Meaning) -> str:
    """Return how something is declared, in Hilbert."""
    match meaning:
        case Definition():
            return doc.signature(meaning)
        case Builtin():
            return doc.builtin_head(meaning)
        case Model():
            return show_model_head(meaning.syntax)
        case Module():
            return f"open {meaning.name}"
        case Field(role=Role.NOISE):
            return "gaussian(seed)"
        case Field(role=Role.WEIGHT, type=type_) if type_:
            return f"weight {meaning.name} : {show_type(type_)}"
        case tree.Parameter():
            return show_parameter(meaning)
        case Field(type=type_) if type_:
            return f"{meaning.name}: {show_type(type_)}"
    return meaning.name or ""


def about(meanings: Meanings, meaning: Meaning, markup: Markup) -> str:
    """Return something's comment, or else what sort of thing it is."""
    main = meanings.analysis.program.main
    match meaning:
        case Definition(module=module):
            home = "" if module is main else f"From {markup.code(module.name)}."
            return f"{markup.comment(meaning.comment)}\n\n{home}".strip()
        case Builtin():
            return markup.comment(meaning.help)
        case Model():
            return markup.comment(meaning.syntax.comment)
        case Module():
            return markup.comment(doc.introduction(meaning))
        case Field(role=Role.NOISE):
            return "Standard normal draws, in the shape of this weight."
        case Field(role=Role.WEIGHT):
            weights = (each for model in main.models.values() for each in model.syntax.weights)
            comments = [each.comment for each in weights if each.name.span == meaning.span]
            return markup.comment("".join(comments))
        case Field():
            return "A parameter of the model."
        case tree.Key():
            return "A field of a record, or the name of an argument."
        case tree.Size():
            return "The length of an axis."
    return ""


def hover_text(meanings: Meanings, meaning: Meaning, shapes: str, markup: Markup) -> str:
    parts = [markup.block(head(meaning), "hilbert"), about(meanings, meaning, markup), shapes]
    return "\n\n".join(filter(None, parts))


def shapes_text(meaning: Meaning, shapes: Shapes, markup: Markup) -> str:
    """Return the shape of a local name, or those of a definition's parameters and result."""
    if not isinstance(meaning, Definition):
        return f"Shape: {_listed(shapes[meaning], markup.code)}" if meaning in shapes else ""
    lines = []
    columns = zip(*(clause.parameters for clause in meaning.clauses), strict=False)
    for name, sites in zip(meaning.parameters, columns, strict=True):
        if seen := [shape for site in sites for shape in shapes.get(site, ())]:
            lines.append(f"{name}: {_listed(seen)}")
    if (seen := shapes.get(meaning.clauses[0].name, [])) and not meaning.assigns:
        lines.append(f"returns {_listed(seen)}")
    return markup.block("\n".join(lines)) if lines else ""


def _listed(shapes: list[str], quoted: Callable[[str], str] = str) -> str:
    shown = [quoted(each) for each in dict.fromkeys(shapes)]
    return "; ".join([*shown[:MOST_SHAPES], "…"] if len(shown) > MOST_SHAPES else shown)
