import importlib
import pkgutil

import resolver


def subclasses(base):
    for child in base.__subclasses__():
        yield child
        yield from subclasses(child)


def test_no_exception_keeps_its_attributes_where_its_weak_references_go():
    """mypyc does this to a compiled subclass of an uncompiled exception. CI runs it on the compiled build."""
    for module in pkgutil.walk_packages(resolver.__path__, "resolver."):
        importlib.import_module(module.name)
    ours = [kind for kind in subclasses(Exception) if kind.__module__.startswith("resolver.")]
    assert ours
    assert [kind for kind in ours if kind.__dictoffset__ == kind.__weakrefoffset__] == []
