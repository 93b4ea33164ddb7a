"""Compiles the code given to a magic: as a cell to run once, or as the body of a timing loop."""

import ast
import functools
import io
import itertools
import tokenize
import traceback
from types import TracebackType
from typing import Any, Callable, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from IPython.core.error import UsageError

_LOOP_TEMPLATE = """
def gputime(_gputime_outer, _gputime_runs):
    for _gputime_statement, _gputime_calls in _gputime_runs:
        pass
"""
_STATEMENT_TEMPLATE = """
if _gputime_statement == {}:
    for _gputime_call in _gputime_calls:
        _gputime_value = None
"""
_LAYOUT_TOKENS = (
    tokenize.NEWLINE,
    tokenize.NL,
    tokenize.COMMENT,
    tokenize.DEDENT,
    tokenize.ENDMARKER,
)


class ShortInterrupts:
    """A block in which Ctrl-C shows the user's frames, or none, but not those of our waiting."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, frames: Optional[TracebackType]) -> None:
        __tracebackhide__ = True
        if kind is KeyboardInterrupt and any(
            frame.f_globals.get("__name__", "").startswith(__package__)
            and "__tracebackhide__" not in frame.f_code.co_varnames
            for frame, _ in traceback.walk_tb(frames)
        ):
            raise KeyboardInterrupt("Any work that was queued on the GPU goes on.") from None


class Cell:
    """Code that runs in the user's namespace, as a normal cell does."""

    def __init__(self, shell: Any, text: str) -> None:
        __tracebackhide__ = True
        self._shell = shell
        self._source = shell.input_transformer_manager.transform_cell(text)
        tree, name = _compile(shell, self._source)
        last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        self._body = shell.compile(tree, name, "exec")
        self._last = shell.compile(ast.Expression(last), name, "eval") if last else None

    def run(self) -> Any:
        """Runs the code, and returns the value of its last expression, if it ends with one."""
        __tracebackhide__ = True
        namespaces = (self._shell.user_global_ns, self._shell.user_ns)
        exec(self._body, *namespaces)
        return eval(self._last, *namespaces) if self._last else None

    def displayed_value(self, value: Any) -> Any:
        """The value to show as the cell's result: None if the code ends with a semicolon."""
        tokens = tokenize.generate_tokens(io.StringIO(self._source).readline)
        texts = [token.string for token in tokens if token.type not in _LAYOUT_TOKENS]
        return None if texts[-1:] == [";"] else value


def timing_loop(
    shell: Any, set_up: str, statements: Sequence[str], local_ns: Dict[str, Any]
) -> Callable[[Iterator[Tuple[int, Iterable[None]]]], None]:
    """Builds a function that runs the set-up, and then the runs that it is given.

    A run is a statement's number, and an item for each call. The code is inlined, so a call costs a
    turn of a `for` loop and no more. Its last value is kept until the next call, because JAX cannot
    be asked to wait for one that has been dropped.
    """
    __tracebackhide__ = True
    transform = shell.input_transformer_manager.transform_cell
    parts = [transform(text).rstrip() + "\n" if text else "" for text in (set_up, *statements)]
    for part in parts:
        _compile(shell, part)  # a `return` or a `break` must not get into our loop
    tree, name = _compile(shell, "".join(parts))
    ends = list(itertools.accumulate(part.count("\n") for part in parts))
    before, *bodies = (
        [node for node in tree.body if start < node.lineno <= end]
        for start, end in zip([0, *ends], ends)
    )

    outer = {**shell.user_ns, **local_ns}
    copies = [
        f"{name} = _gputime_outer[{name!r}]" for name in _names_to_copy(tree, outer, local_ns)
    ]
    module = _parse_on_line_one(_LOOP_TEMPLATE)
    function = module.body[0]
    function.name = "<module>"  # or else a traceback takes the first line for all of its source
    function.body[0].body = [_loop_over(body, number) for number, body in enumerate(bodies)]
    function.body[:0] = [*_parse_on_line_one("\n".join(copies)).body, *before]
    defined: Dict[str, Any] = {}
    try:
        code = shell.compile(ast.fix_missing_locations(module), name, "exec")
    except SyntaxError as error:
        raise UsageError(
            f"Repeated code runs in a function, where this is an error: {error.msg}. Move that "
            "line to an earlier cell."
        ) from None
    exec(code, shell.user_global_ns, defined)
    return functools.partial(defined[function.name], outer)


def _loop_over(body: List[Any], number: int) -> Any:
    """The branch of the timing loop that makes the calls of the statement with this number."""
    if body and isinstance(body[-1], ast.Expr):
        keep = ast.Assign([ast.Name("_gputime_value", ast.Store())], body[-1].value)
        body[-1] = ast.copy_location(keep, body[-1])
    (branch,) = _parse_on_line_one(_STATEMENT_TEMPLATE.format(number)).body
    branch.body[0].body += body
    return branch


def _compile(shell: Any, source: str) -> Tuple[Any, str]:
    """The source's tree, and its name in tracebacks. A syntax error is shown without our frames."""
    name = shell.compile.cache(source, shell.displayhook.prompt_count)
    try:
        tree = shell.transform_ast(shell.compile.ast_parse(source, name))
        shell.compile(tree, name, "exec")
    except SyntaxError as error:
        line = error.text or "".join(source.splitlines()[(error.lineno or 1) - 1 :][:1])
        raise UsageError(f"{type(error).__name__}: {error.msg}\n    {line.strip()}") from None
    return tree, name


def _parse_on_line_one(source: str) -> Any:
    """Parses our own code, and puts all of it on line 1.

    A traceback looks the function's lines up in the user's text, which may have only one.
    """
    tree = ast.parse(source)
    for node in ast.walk(tree):
        vars(node).update(lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)
    return tree


def _names_to_copy(tree: ast.AST, outer: Dict[str, Any], local_ns: Dict[str, Any]) -> List[str]:
    """The variables to copy into the loop's function, so that `x = x.to(device)` finds an `x`."""
    nodes = list(ast.walk(tree))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    wanted = {
        node.id for node in names if node.id in local_ns or not isinstance(node.ctx, ast.Load)
    }
    # Imports and definitions bind names too.
    others = (getattr(node, "asname", None) or getattr(node, "name", None) for node in nodes)
    wanted = wanted.union(name.partition(".")[0] for name in others if isinstance(name, str))
    wanted &= outer.keys()
    return sorted(
        wanted - {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    )
