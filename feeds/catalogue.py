"""Well-known lists, which the settings enable by name. Each is downloaded from its publisher."""

from typing import Final, NamedTuple


class Listing(NamedTuple):
    category: str
    about: str
    licence: str
    sources: tuple[str, ...]


_HAGEZI_MIRRORS: Final = (
    "https://cdn.jsdelivr.net/gh/hagezi/dns-blocklists@latest/",
    "https://gitlab.com/hagezi/mirror/-/raw/main/dns-blocklists/",
    "https://codeberg.org/hagezi/mirror2/raw/branch/main/dns-blocklists/",
    "https://hagezi-mirror.dnsbunker.org/",
)
_HAGEZI_NEW_DOMAIN_MIRRORS: Final = (
    "https://cdn.jsdelivr.net/gh/hagezi/nrd@latest/",
    "https://raw.githubusercontent.com/hagezi/nrd/main/",
)


def _hagezi(category: str, about: str, path: str, mirrors: tuple[str, ...] = _HAGEZI_MIRRORS) -> Listing:
    return Listing(category, f"HaGeZi: {about}", "GPL-3.0", tuple(mirror + path for mirror in mirrors))


def _names(category: str, about: str, stem: str) -> Listing:
    return _hagezi(category, about, f"wildcard/{stem}-onlydomains.txt")


def _new_domains(category: str, about: str, stem: str) -> Listing:
    return _hagezi(category, about, f"domains/{stem}.txt", _HAGEZI_NEW_DOMAIN_MIRRORS)


CATALOGUE: Final = {
    "hagezi-light": _names("ads", "ads and tracking, the mildest set", "light"),
    "hagezi-normal": _names("ads", "ads and tracking", "multi"),
    "hagezi-pro": _names("ads", "ads and tracking, the recommended set", "pro"),
    "hagezi-pro-mini": _names("ads", "the popular names of Pro", "pro.mini"),
    "hagezi-pro-plus": _names("ads", "ads and tracking, strict", "pro.plus"),
    "hagezi-ultimate": _names("ads", "ads and tracking, the strictest set", "ultimate"),
    "hagezi-tif": _names("threat", "malware, phishing and scams", "tif"),
    "hagezi-tif-medium": _names("threat", "the main sources of the threat list", "tif.medium"),
    "hagezi-tif-mini": _names("threat", "the threat list for small machines", "tif.mini"),
    "hagezi-tif-ips": _hagezi("threat", "addresses of threats", "ips/tif.txt"),
    "hagezi-fake": _names("threat", "fake shops and subscription traps", "fake"),
    "hagezi-adult": _names("adult", "adult sites", "nsfw"),
    "hagezi-gambling": _names("gambling", "gambling", "gambling"),
    "hagezi-bypass": _names("bypass", "encrypted DNS, VPNs and proxies", "doh-vpn-proxy-bypass"),
    "hagezi-shorteners": _names("shortener", "link shorteners", "urlshortener"),
    "hagezi-abused-tlds": _hagezi("abused-tld", "the most abused top-level domains", "adblock/spam-tlds.txt"),
    "hagezi-referrals": _hagezi(
        "allow", "affiliate links in mail and search", "adblock/whitelist-referral.txt"
    ),
    "hagezi-nrd7": _new_domains("new-domain", "domains registered in the last 7 days", "nrd7"),
    "hagezi-dga7": _new_domains("high-entropy", "random-looking domains, last 7 days", "dga7"),
    "hagezi-dga14": _new_domains("high-entropy", "random-looking domains, last 14 days", "dga14"),
    "hagezi-dga30": _new_domains("high-entropy", "random-looking domains, last 30 days", "dga30"),
    "urlhaus": Listing(
        "threat",
        "malware-filter: malware URLs and hosts from abuse.ch URLhaus",
        "CC0-1.0 and MIT",
        (
            "https://malware-filter.gitlab.io/malware-filter/urlhaus-filter.txt",
            "https://curbengh.github.io/malware-filter/urlhaus-filter.txt",
            "https://malware-filter.pages.dev/urlhaus-filter.txt",
        ),
    ),
    "clearurls": Listing(
        "clearurls",
        "ClearURLs: tracking parameters in links",
        "LGPL-3.0",
        (
            "https://rules2.clearurls.xyz/data.minify.json",
            "https://rules1.clearurls.xyz/data.minify.json",
            "https://raw.githubusercontent.com/ClearURLs/Rules/refs/heads/master/data.min.json",
        ),
    ),
    "adguard-dns": Listing(
        "ads",
        "AdGuard DNS filter, the default of AdGuard Home",
        "GPL-3.0",
        (
            "https://adguardteam.github.io/HostlistsRegistry/assets/filter_1.txt",
            "https://adguardteam.github.io/AdGuardSDNSFilter/Filters/filter.txt",
        ),
    ),
    "stevenblack": Listing(
        "ads",
        "Steven Black's unified hosts, the default of Pi-hole",
        "MIT",
        ("https://raw.githubusercontent.com/StevenBlack/hosts/master/hosts",),
    ),
    "adaway": Listing(
        "ads",
        "AdAway: mobile ads",
        "CC-BY-3.0",
        (
            "https://adaway.org/hosts.txt",
            "https://raw.githubusercontent.com/AdAway/adaway.github.io/master/hosts.txt",
        ),
    ),
    "oisd-small": Listing("ads", "oisd: ads", "GPL-3.0", ("https://small.oisd.nl/",)),
    "oisd-big": Listing("ads", "oisd: ads, tracking and more", "GPL-3.0", ("https://big.oisd.nl/",)),
    "smart-tv": Listing(
        "tracking",
        "Perflyst and Dandelion Sprout: smart TV telemetry",
        "MIT",
        ("https://raw.githubusercontent.com/Perflyst/PiHoleBlocklist/master/SmartTV-AGH.txt",),
    ),
}

DEFAULT_NAMES: Final = (
    "hagezi-pro",
    "hagezi-tif",
    "hagezi-tif-ips",
    "urlhaus",
    "hagezi-nrd7",
    "hagezi-dga30",
    "hagezi-shorteners",
    "hagezi-abused-tlds",
    "clearurls",
)
