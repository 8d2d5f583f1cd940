"""The LALR(1) parser of one declaration, run from the tables."""

from typing import Any, NamedTuple

from hilbertc.syntax.tables import END, tables
from hilbertc.syntax.tokens import Token


class Parsed(NamedTuple):
    """A rule of the grammar, with its tokens and inner rules. None stands for an absent part."""

    rule: str
    children: list[Any]


class Automaton:
    """Takes tokens one at a time."""

    def __init__(self) -> None:
        self._tables = tables()
        self._states = [0]
        self._values: list[Any] = []  # a plain list is to be spliced into its parent

    def feed(self, token: Token) -> bool:
        """Take a token, and return whether it can stand here. If not, take no more."""
        if (state := self._reduced_for(token.type)) is not None:
            self._states.append(state)
            self._values.append(token)
        return state is not None

    def finished(self) -> Parsed:
        """Return the parse of tokens that make whole declarations."""
        self._reduced_for(END)
        assert self._states[-1] == self._tables.last_state
        parsed: Parsed = self._values[-1]
        return parsed

    def accepted(self) -> set[str]:
        """Return the types of token that could come next."""
        table, found = self._tables.states, set()
        for kind in filter(str.isupper, table[self._states[-1]]):
            trial = self._states[:]
            while (action := table[trial[-1]].get(kind)) is not None and action < 0:
                made, length, *_ = self._tables.rules[~action]
                del trial[len(trial) - length :]
                trial.append(table[trial[-1]][made])
            if action is not None:
                found.add(kind)
        return found

    def _reduced_for(self, kind: str) -> int | None:
        """Apply the rules that end before a type of token, and return the state it leads to."""
        table, rules = self._tables.states, self._tables.rules
        states, values = self._states, self._values
        while (action := table[states[-1]].get(kind)) is not None and action < 0:
            made, length, node, passes_on, places = rules[~action]
            first = len(values) - length
            children: list[Any] = []
            for place in places:
                child = None if place is None else values[first + place]
                if type(child) is not list:
                    children.append(child)
                elif children:
                    children += child
                else:  # a long list grows at its end, and copying it each time would be quadratic
                    children = child
            del values[first:], states[first + 1 :]
            if passes_on and len(children) == 1:
                values.append(children[0])
            else:
                values.append(Parsed(node, children) if node else children)
            states.append(table[states[-1]][made])
        return action
