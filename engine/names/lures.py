"""Words that phishing names put beside a brand."""

# Word lists read best as running text.
# ruff: noqa: SIM905

import re

import ahocorasick

LURES = frozenset(
    """
    login logon signin signon sso auth oauth authenticate authentication 2fa mfa otp password passwd
    verify verification verified validate validation confirm confirmation secure security safety
    account accounts myaccount unlock locked suspended restore recover recovery reset reactivate activate
    update alert alerts notice notification appeal violation copyright review cancel
    support helpdesk help helpline customer billing invoice payment refund rebate unpaid overdue
    wallet airdrop claim claims reward rewards bonus giveaway gift gifts promo nitro presale migrate
    tracking track parcel package delivery redelivery redeliver reschedule toll tradeoffer
    connexion securite compte colis livraison suivi remboursement amende
    sicherheit konto anmelden anmeldung verifizierung aktualisierung kunden paket
    seguridad seguranca acceso acesso cuenta verificar verificacion soporte suporte entrega rastreio
    accesso sicurezza verifica assistenza inloggen
    """.split()
)
# These say nothing by themselves, but show where a brand's word ends: "myapplelogin".
_FILLERS = frozenset("www my the get web app online official service mail com free".split())
# A shorter lure counts only as a word of its own: "auth" is not in "author".
_MIN_INNER_LURE = 6
_SEPARATORS = re.compile(r"[-._]+|(?<=[a-z]{3})\d+")


def _automaton() -> "ahocorasick.Automaton":
    automaton = ahocorasick.Automaton()
    for word in LURES | _FILLERS:
        automaton.add_word(word, word)
    automaton.make_automaton()
    return automaton


_WORDS = _automaton()


def word_edges(text: str) -> set[int]:
    """The offsets at which a lure or filler word starts or ends."""
    edges = set()
    for last, word in _WORDS.iter(text):
        edges.add(last + 1)
        edges.add(last + 1 - len(word))
    return edges


def find_lure(text: str) -> str | None:
    for token in _SEPARATORS.split(text):
        if token in LURES:
            return token
        for last, word in _WORDS.iter(token):
            closes = word in ("login", "logon") or len(word) >= _MIN_INNER_LURE
            if word in LURES and (closes or token[: last + 1 - len(word)] + token[last + 1 :] in _FILLERS):
                return str(word)
    return None
