"""How the filter is doing."""

from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from filterd.mail.domains import ascii_host
from filterd.scan.live import LiveScanner
from filterd.store import held_search, mail_counts
from filterd.store.corrections import count_corrections
from filterd.store.held_search import Filter
from filterd.store.history_entry import AGREEMENTS
from filterd.store.mail_counts import HIGHEST_SCORE, LOWEST_SCORE
from filterd.web.console.access import page
from filterd.web.console.periods import NAMES, Period, chosen_period
from filterd.web.console.troubles import find_troubles
from filterd.web.pages import render


class Bar(NamedTuple):
    label: str  # under it; only some have one
    title: str
    parts: dict[str, int]  # by verdict


def overview(request: Request, live: LiveScanner) -> Response:
    database, period = live.database, chosen_period(request)
    domain = ascii_host(request.query_params.get("domain", ""))
    site_totals = mail_counts.totals(database, period.span, "", period.since)
    totals = mail_counts.totals(database, period.span, domain, period.since) if domain else site_totals
    tag = live.config.actions_for(f"@{domain}").tag
    return render(
        request,
        "overview.html",
        periods=NAMES,
        period=period,
        domain=domain,
        totals=totals,
        site_totals=site_totals,
        domains=(site_totals["ham by domain"] + site_totals["spam by domain"]).most_common(),
        troubles=list(find_troubles(live, totals)),
        over_time=_over_time(period, mail_counts.verdicts_over_time(database, period.span, domain, period.since)),
        scores=_scores(totals["score"], tag),
        tag=tag,
        is_comparing=live.config.compare,
        agreements=AGREEMENTS,
        flagged=count_corrections(database, period.since, domain, spam=False),
        missed=count_corrections(database, period.since, domain, spam=True),
        held=held_search.count(database, held_search.choose(Filter(recipient=domain and f"@{domain}"))),
    )


def _over_time(period: Period, counts: list[tuple[int, str, int]]) -> list[Bar]:
    starts, parts = [start.timestamp() for start in period.starts], [Counter[str]() for _ in period.starts]
    for start, verdict, count in counts:
        parts[bisect_right(starts, start) - 1][verdict] += count
    label, every = {"day": ("%H:%M", 4), "week": ("%a", 1), "month": ("%d %b", 6)}[period.name]
    return [
        Bar(
            start.strftime(label) if at % every == every // 2 else "",
            start.strftime("%d %b %H:%M" if period.span == "hour" else "%d %b"),
            {verdict: counted[verdict] for verdict in ("ham", "spam", "unjudged")},
        )
        for at, (start, counted) in enumerate(zip(period.starts, parts, strict=True))
    ]


def _scores(counts: Counter[str], tag: float) -> list[Bar]:
    titles = {LOWEST_SCORE: f"Under {LOWEST_SCORE + 1}", HIGHEST_SCORE: f"{HIGHEST_SCORE} and over"}
    return [
        Bar(
            "" if score % 5 else str(score),
            titles.get(score, f"{score} to {score + 1}"),
            {"spam" if score + 0.5 >= tag else "ham": counts[str(score)]},
        )
        for score in range(LOWEST_SCORE, HIGHEST_SCORE + 1)
    ]


ROUTES = [page("/", overview)]
