"""The postmaster's pages."""

from filterd.web.console import access, check, held, lists, mail, models, overview, reports

ROUTES = [route for part in (access, overview, mail, held, lists, reports, check, models) for route in part.ROUTES]
