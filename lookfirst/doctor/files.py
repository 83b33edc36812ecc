"""The checks that send nothing: the lists and the certificate."""

from datetime import UTC, datetime

from feeds.errors import UserError
from feeds.settings import is_url
from feeds.status import feed_status
from lookfirst.doctor.finding import Finding
from lookfirst.lists import current_policy
from lookfirst.settings import Settings

RENEW_DAYS = 14
REFRESH = "Run `lookfirst feeds refresh`, which shows why a feed fails."
RENEW = "Renew it; `lookfirst cert` renews its own. A running server picks it up."


def check_lists(settings: Settings) -> list[Finding]:
    if not settings.feeds:
        return [
            Finding("lists", "warning", "no feeds are configured", "Remove `feeds = []` to get the defaults.")
        ]
    current_policy(settings)  # Compiles feeds on disk, as every command does.
    findings = []
    for feed, row in zip(settings.feeds, feed_status(settings.state_dir, settings.feeds), strict=True):
        error = f": {row['last_error']}" if row["last_error"] else ""
        if row["age_seconds"] is None:
            findings.append(Finding("lists", "problem", f"{feed.name} is not loaded{error}", REFRESH))
            continue
        hours = row["age_seconds"] / 3600
        age = f"{hours / 24:.0f} days" if hours >= 48 else f"{hours:.0f} hours"
        detail = f"{feed.name} has {row['entries']:,} entries and is {age} old"
        if error:
            findings.append(Finding("lists", "warning", f"{detail}; its last refresh failed{error}", REFRESH))
        elif is_url(feed.source[0]) and hours > 2 * settings.filter.refresh_hours:
            findings.append(Finding("lists", "warning", detail, REFRESH))
        else:
            findings.append(Finding("lists", "ok", detail))
    return findings


def check_certificate(settings: Settings) -> list[Finding]:
    listen = settings.listen
    if listen.certificate is None:
        return []
    from lookfirst.authority import read_certificate
    from resolver.listeners.tls import Certificate

    try:
        Certificate(listen.certificate, listen.private_key)
        certificate = read_certificate(listen.certificate)
    except UserError as error:
        return [Finding("certificate", "problem", str(error), "Correct the files, or run `lookfirst cert`.")]
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    now = datetime.now(UTC)
    if now < start:
        return [Finding("certificate", "problem", f"it is not valid before {start:%F}", "Check the clock.")]
    if now > end:
        return [Finding("certificate", "problem", f"it expired on {end:%F}", RENEW)]
    # Some certificates live only for days.
    if (end - now).days < RENEW_DAYS and end - now < (end - start) / 4:
        return [Finding("certificate", "warning", f"it expires on {end:%F}", RENEW)]
    return [Finding("certificate", "ok", f"it is valid until {end:%F}")]
