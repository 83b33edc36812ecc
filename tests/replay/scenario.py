"""Reads a .rpl file: its settings, its mock servers and its steps."""

import ipaddress
import re
import struct
from dataclasses import dataclass, field
from pathlib import Path

import dns.exception
import dns.name
import dns.rdata
import dns.rdataclass
import dns.rdatatype
import dns.ttl

FLAGS = {"QR": 0x8000, "AA": 0x400, "TC": 0x200, "RD": 0x100, "RA": 0x80, "AD": 0x20, "CD": 0x10}
RCODES = {"NOERROR": 0, "FORMERR": 1, "SERVFAIL": 2, "NXDOMAIN": 3, "NOTIMP": 4, "NOTIMPL": 4, "REFUSED": 5}
RCODES |= {"YXDOMAIN": 6, "YXRRSET": 7, "NXRRSET": 8, "NOTAUTH": 9, "NOTZONE": 10}
OPCODES = {"QUERY": 0, "IQUERY": 1, "STATUS": 2, "NOTIFY": 4, "UPDATE": 5}
_BEFORE_COMMENT = re.compile(r'(?:\\.|"(?:\\.|[^"\\])*"|[^;])*')


class Unsupported(Exception):
    """The file needs something that only one resolver's own runner has."""


@dataclass(frozen=True)
class Record:
    name: dns.name.Name
    rtype: int
    rclass: int = 1
    ttl: int = 3600
    rdata: bytes = b""

    def question(self):
        return self.name.to_wire() + struct.pack("!HH", self.rtype, self.rclass)

    def wire(self):
        return self.question() + struct.pack("!IH", self.ttl, len(self.rdata)) + self.rdata


@dataclass
class Entry:
    match: set[str] = field(default_factory=set)
    adjust: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    sections: dict[str, list[Record]] = field(
        default_factory=lambda: {"QUESTION": [], "ANSWER": [], "AUTHORITY": [], "ADDITIONAL": []}
    )
    mandatory: bool = False
    used: bool = False

    @property
    def question(self):
        return next(iter(self.sections["QUESTION"]), None)

    @property
    def rcode(self):
        return max((RCODES[word] for word in self.words if word in RCODES), default=0)

    @property
    def opcode(self):
        return max((OPCODES[word] for word in self.words if word in OPCODES), default=0)

    def wire(self, message_id, edns, question=None):
        questions = [question] if question else self.sections["QUESTION"]
        flags = sum(FLAGS.get(word, 0) for word in self.words) | self.opcode << 11 | self.rcode
        _, answer, authority, additional = self.sections.values()
        if edns:
            additional = [*additional, Record(dns.name.root, 41, 4096, 0x8000 * ("DO" in self.words))]
        return (
            struct.pack("!6H", message_id, flags, *map(len, (questions, answer, authority, additional)))
            + b"".join(record.question() for record in questions)
            + b"".join(record.wire() for record in answer + authority + additional)
        )


@dataclass
class Range:
    first: int
    last: int
    addresses: set[str] = field(default_factory=set)
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Step:
    number: int
    kind: str
    arguments: list[str]
    entry: Entry | None = None


@dataclass
class Scenario:
    path: Path
    config: list[tuple[str, str]] = field(default_factory=list)
    ranges: list[Range] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    @property
    def is_unbound(self):
        return self.path.resolve().parent.name == "unbound"

    def values(self, key):
        return [value for name, value in self.config if name == key]

    def switch(self, key, default):
        values = self.values(key)
        return values[-1].lower() in ("yes", "on", "true") if values else default

    def entries(self):
        return [entry for scope in self.ranges for entry in scope.entries]


def read_scenario(path):
    scenario = Scenario(Path(path))
    stripped = (
        _BEFORE_COMMENT.match(line)[0].strip() for line in Path(path).read_text("latin-1").splitlines()
    )
    lines = filter(None, stripped)
    for line in lines:
        if line == "CONFIG_END":
            break
        key, _, value = line.partition("#")[0].partition(":")
        scenario.config.append((key.strip(), value.strip().strip('"')))
    scope = None
    for line in lines:
        word, *arguments = line.split()
        if word == "RANGE_BEGIN":
            scope = Range(
                int(arguments[0]),
                int(arguments[1]),
                {str(ipaddress.ip_address(address)) for address in arguments[2:]},
            )
            scenario.ranges.append(scope)
        elif word == "RANGE_END":
            scope = None
        elif word == "ADDRESS":
            scope.addresses.add(str(ipaddress.ip_address(arguments[0])))
        elif word == "STEP":
            scenario.steps.append(Step(int(arguments[0]), arguments[1], arguments[2:]))
        elif word == "ENTRY_BEGIN" and scope is not None:
            scope.entries.append(_read_entry(lines))
        elif word == "ENTRY_BEGIN":
            scenario.steps[-1].entry = _read_entry(lines)
        elif word == "SCENARIO_END":
            break
    return scenario


def _read_entry(lines):
    entry = Entry()
    section, origin, ttl = "QUESTION", dns.name.root, 3600
    for line in lines:
        word, *arguments = line.split()
        if word == "ENTRY_END":
            break
        if word in ("MATCH", "ADJUST", "REPLY", "FLAGS"):
            {"MATCH": entry.match, "ADJUST": entry.adjust}.get(word, entry.words).update(arguments)
        elif word == "SECTION":
            section = arguments[0]
        elif word == "MANDATORY":
            entry.mandatory = True
        elif word == "$ORIGIN":
            origin = dns.name.from_text(arguments[0])
        elif word == "$TTL":
            ttl = int(arguments[0])
        elif word in ("RAW", "HEX_ANSWER_BEGIN", "HEX_EDNSDATA_BEGIN", "EXTRA_PACKET"):
            raise Unsupported(word)
        else:
            while line.count("(") > line.count(")") and '"' not in line:
                line += " " + next(lines)
            entry.sections[section].append(read_record(line, origin, ttl, section == "QUESTION"))
    return entry


def read_record(line, origin=dns.name.root, ttl=3600, is_question=False):
    owner, rest = line.split(None, 1)
    rclass = dns.rdataclass.IN
    while True:
        word, rest = [*rest.split(None, 1), ""][:2]
        if word[0].isdigit():
            ttl = dns.ttl.from_text(word)
        elif rest and re.fullmatch(r"IN|CH|HS|ANY|NONE|CLASS\d+", word.upper()):
            rclass = dns.rdataclass.from_text(word)
        else:
            break
    rtype = dns.rdatatype.from_text(word)
    rdata = b"" if is_question else _read_rdata(rtype, rest, origin)
    return Record(dns.name.from_text(owner, origin), rtype, rclass, ttl, rdata)


def _read_rdata(rtype, text, origin):
    fields = text.replace("(", " ").replace(")", " ").split()
    if fields[:1] == ["\\#"]:
        return bytes.fromhex("".join(fields[2:]))
    # Some files hold records that are wrong on purpose, and that dnspython refuses to read.
    if rtype == dns.rdatatype.RRSIG and len(fields) == 8:
        return _read_rdata(rtype, " ".join(fields) + " AAAA", origin)[:-3]
    if rtype == dns.rdatatype.DS and all(number.isdigit() for number in fields[:3]):
        return struct.pack("!HBB", *map(int, fields[:3])) + bytes.fromhex("".join(fields[3:]))
    return dns.rdata.from_text("IN", rtype, text, origin, relativize=False).to_wire()
