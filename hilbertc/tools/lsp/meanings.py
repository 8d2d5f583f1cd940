"""What each name in a document stands for, and which names can be used at a place."""

from collections.abc import Iterator
from functools import cached_property

from hilbertc.check.program import Builtin, Definition, Field, Model, Module, Site
from hilbertc.diagnostics import Span
from hilbertc.expand.builtins import BUILTINS
from hilbertc.syntax import tree
from hilbertc.tools.lsp.analysis import Analysis
from hilbertc.tools.lsp.pieces import Piece, nodes_in
from hilbertc.tools.tokens import Kind, Token

Meaning = Definition | Builtin | Field | Model | Module | Site

_NAMES = {Kind.NAME, Kind.FIELD, Kind.TYPE, Kind.MODULE, Kind.FUNCTION, Kind.MODEL, Kind.WEIGHT}


class Meanings:
    """The compiler resolves each use of a name. This adds the declarations themselves."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self._program = analysis, analysis.program
        main = self._program.main
        self.definitions = list(main.definitions.values())
        self._declared: dict[object, Meaning] = {}
        for model in main.models.values():
            self.definitions += [*model.starts, *model.definitions.values()]
        for definition in self.definitions:
            self._declare(definition)
        for model in main.models.values():
            syntax = model.syntax
            self._declared[syntax.name] = model
            self._declared |= {x: model.fields[x.name] for x in syntax.parameters}
            self._declared |= {x.name: model.fields[x.name.name] for x in syntax.weights}
            for size in nodes_in(syntax):
                if isinstance(size, tree.Size) and size.name in model.fields:
                    self._declared[size] = model.fields[size.name]

    def at(self, offset: int) -> tuple[int, int, Meaning] | None:
        """Return the ends and the meaning of the name that a cursor is in, or just after."""
        start, piece = self.analysis.piece_at(offset)
        for near in (offset - start, offset - start - 1):
            token = piece.token_at(near)
            if token and offset - start <= token.end and (meaning := self.of(piece, token)):
                return start + token.start, start + token.end, meaning
        return None

    def of(self, piece: Piece, token: Token) -> Meaning | None:
        if token.text == tree.PARTIAL:
            return BUILTINS["derivative"]
        if token.kind is Kind.MODULE:
            return next((x for x in self._program.main.opened if x.name == token.text), None)
        if token.kind not in _NAMES:
            return None
        node = piece.named.get(token.start)
        if isinstance(node, tree.Name):
            if used := self._program.binders.get(node) or self._program.targets.get(node):
                return used
        elif isinstance(node, tree.Key) or token.kind is Kind.FIELD:
            return self._declared.get(node) or (node if isinstance(node, tree.Key) else None)
        elif node is None and not piece.parsed[1]:  # a type
            return None
        return self._declared.get(node) or self.globals.get(token.text)

    @cached_property
    def globals(self) -> dict[str, Meaning]:
        """The names that the whole file can use."""
        main = self._program.main
        found: dict[str, Meaning] = {x: y for x, y in BUILTINS.items() if x[0] != "_"}
        for module in sorted(main.opened, key=lambda each: not each.is_prelude):
            found |= {name: x for name, x in module.definitions.items() if name[0] != "_"}
        return {**found, **main.definitions}

    def locals(self, piece: Piece, offset: int) -> dict[str, Meaning]:
        """Return the other names that can be used at an offset into a piece."""
        begun = [
            (clause, each)
            for each in self.definitions
            for clause in each.clauses
            if clause.name.span.source is piece.source and clause.name.span.start <= offset
        ]
        if not begun:
            return {}
        clause, definition = max(begun, key=lambda pair: pair[0].name.span.start)
        found: dict[str, Meaning] = {}
        found |= {name: x for name, x in _sizes(definition).items() if name not in self.globals}
        if model := definition.model:
            found |= model.fields
            found |= {name: x for name, x in model.definitions.items() if not x.assigns}
        found |= {x.name: x for each in clause.parameters for x in tree.sites_of(each)}
        offset = min(offset, clause.body.span.end)
        for node in nodes_in(clause.body):
            for binder, start, end in _scopes(node):
                if start <= offset <= end:
                    found |= {name.name: name for name in tree.bound_names(binder)}
        return found

    def owner(self, site: Site) -> Definition | None:
        """Return the definition that a local name belongs to."""
        return self._owners.get(site)

    @cached_property
    def _owners(self) -> dict[object, Definition]:
        return {node: each for each in self.definitions for node in nodes_in(each.clauses)}

    def _declare(self, definition: Definition) -> None:
        sizes = _sizes(definition)
        for clause in definition.clauses:
            self._declared[clause.name] = definition
            self._declared |= dict(zip(clause.assigns, definition.assigns, strict=True))
        for node in nodes_in(definition.clauses):
            if isinstance(node, tree.Parameter):
                self._declared |= {site: site for site in tree.sites_of(node)}
            elif isinstance(node, tree.Call):
                self._declare_keys(node)
            elif isinstance(node, tree.Size) and node.name in sizes:
                self._declared[node] = sizes[node.name]
            for binder, _, _ in _scopes(node):
                self._declared |= {name: name for name in tree.bound_names(binder)}

    def _declare_keys(self, call: tree.Call) -> None:
        """The name of an argument stands for the parameter that takes it."""
        callee = self._program.targets.get(call.callee)
        for clause in callee.clauses if isinstance(callee, Definition) else ():
            own = {x.name: x for x in clause.parameters if isinstance(x, tree.Parameter)}
            self._declared |= {key: own[key.name] for key in call.keys if key.name in own}


def declaration(meaning: Meaning) -> Span | None:
    """Return where something is given its name. A builtin or a field has no such place."""
    match meaning:
        case Builtin() | tree.Key():
            return None
        case Module(source=source):
            return Span(source, 0, 0)
        case Model(syntax=syntax):
            return syntax.name.span
        case tree.Size(span=span, name=name):
            return Span(span.source, span.start, span.start + len(name or ""))
    return meaning.span


def _sizes(definition: Definition) -> dict[str, tree.Size]:
    """Return the first mention of each size in a definition's annotations."""
    heads = tuple((clause.parameters, clause.result) for clause in definition.clauses)
    sizes = [each for each in nodes_in(heads) if isinstance(each, tree.Size)]
    return {each.name: each for each in reversed(sizes) if each.name}


def _scopes(node: object) -> Iterator[tuple[tree.Binder, int, int]]:
    """Yield what a node binds, each with the first and last offsets at which it can be used."""
    match node:
        case tree.Let():
            yield node.binder, node.value.span.end + 1, node.span.end
        case tree.Lambda():
            yield node.parameters, node.body.span.start, node.span.end
        case tree.Comprehension():
            for each in node.ranges:
                yield each.binder, node.span.start + (not node.is_bare), node.body.span.end
                yield each.binder, each.span.end + 1, node.span.end
        case tree.Loop():
            bound = (*node.carried, node.range.binder) if node.range else node.carried
            yield bound, (node.range or node.firsts[-1]).span.end + 1, node.span.end
