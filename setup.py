"""Compiles the query path with mypyc where a C compiler is at hand. The same files run without it.

Editable installs are never compiled, since a stale extension would hide edits to its source.
LOOKFIRST_COMPILE=0 skips compiling; LOOKFIRST_COMPILE=1 makes a failure to compile an error.
"""

import os
import shutil
import sys
import sysconfig
from glob import glob
from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext

QUERY_PATH = """
    resolver/wire/[a-z]*.py
    resolver/answer.py resolver/cache.py resolver/client.py resolver/counters.py
    resolver/flights.py resolver/pending.py resolver/replies.py resolver/service.py resolver/watch.py
    resolver/policy/local.py resolver/policy/ruling.py resolver/policy/view.py
    resolver/policy/special_zones.py resolver/policy/safe_search.py
    resolver/listeners/udp.py resolver/listeners/udp_sockets.py resolver/listeners/session.py
    resolver/listeners/tcp.py resolver/listeners/doh/[a-z]*.py resolver/upstreams/https.py
    resolver/http2/[a-z]*.py resolver/upstreams/attempt.py resolver/upstreams/inquiry.py
    resolver/upstreams/upstream.py resolver/upstreams/pool.py
    resolver/lookup/reply.py resolver/lookup/work.py
    resolver/lookup/forwarder.py resolver/lookup/resolver.py
    resolver/dnssec/chain.py resolver/dnssec/signatures.py resolver/dnssec/validator.py
    feeds/filter.py feeds/matching/matcher.py feeds/index/segment.py
"""
CHOICE = os.environ.get("LOOKFIRST_COMPILE")


class CompileIfPossible(build_ext):
    def run(self):
        try:
            super().run()
        except Exception as error:
            if CHOICE == "1":
                raise
            print(f"lookfirst stays uncompiled: {error}", file=sys.stderr)
            for output in self.get_outputs():
                Path(output).unlink(missing_ok=True)


def extensions():
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "none").split()[0]
    if CHOICE == "0" or "bdist_wheel" not in sys.argv or not (CHOICE == "1" or shutil.which(compiler)):
        return []
    from mypyc.build import mypycify

    modules = [path for pattern in QUERY_PATH.split() for path in sorted(glob(pattern))]
    # The build environment has none of our dependencies; CI checks the types against them.
    options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]
    return mypycify([*options, *modules], opt_level="1", debug_level="0", group_name="lookfirst._query_path")


setup(ext_modules=extensions(), cmdclass={"build_ext": CompileIfPossible})
