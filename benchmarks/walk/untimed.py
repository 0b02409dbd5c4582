"""The steps that the walk does not time, by reason."""

REASONS = {
    "It calls another server, or sets up calls to one": """
        POST webhooks/; POST webhooks/*/test/; POST syncs/; GET syncs/*/sample/; POST judge-trials/;
        POST kinds/*/judge/; judgegov judge add; judgegov sync add; judgegov sync run""",
    "It runs until it is stopped, and the other benchmarks time it": "judgegov serve",
    "Its work is that of PostgreSQL's own programs": "judgegov backup; judgegov restore",
    "It concerns one case, rating, file or call": """
        GET cascades/next-judge/; GET judges/*/differences/*/; GET judges/judgments/*/call/; GET media/*/;
        GET media/*/*/; GET privacy/cases/*/media/*/; GET notes/rate/*/; GET notes/kinds/*/rate/*/;
        PUT assignments/*/rating/; POST bias-audits/*/marks/; POST bias-audits/*/shortened/;
        POST calibrations/*/misses/; POST comparison/findings/; POST criteria/draft/examples/;
        PATCH gold-sets/*/cases/*/; DELETE gold-sets/*/cases/*/; POST reopenings/*/; POST reveals/*/;
        POST shortened-answers/*/check/; POST uploads/; judgegov originals""",
    "It concerns one setting, account or list, and no cases": """
        PUT criteria/draft/; PUT fallback/; PUT vendor-terms/; POST members/*/tokens/; DELETE members/*/tokens/*/;
        DELETE views/*/; POST risk-rules/*/adopt/; judgegov risk adopt;
        judgegov suite add; judgegov sync set; judgegov sync delete; judgegov token create;
        judgegov user create; judgegov user password; judgegov user deactivate; judgegov workspace create""",
    "It shows, stops or resumes a job, whose work is timed": """
        GET improvements/*/; GET judges/improvements/*/; POST improvements/*/cancel/; POST improvements/*/resume/;
        POST jobs/*/resume/; PATCH call-batches/*/""",
    "A gold set, a sample or the notes on one kind bound its work": """
        POST fixed-set/runs/; DELETE regression-audits/*/; POST kinds/*/calibration/; POST kinds/*/merge/""",
    "Its route is timed": "judgegov rank",
    "It may grow with the cases, but needs a workspace that began with the first check": """
        GET check/report/; POST check/report/; GET check/rate/; GET check/rate/*/; judgegov checkup""",
    "It may grow with the cases, but needs a history of authority that the scene lacks": """
        POST cutovers/; POST cutovers/rollback/; POST certificates/*/scope/; POST restart/audit/;
        GET governance/restart/sign/; POST judges/*/outage/""",
}
# By a step's name, without its "(page)" or "(API)".
UNTIMED = {name.strip(): reason for reason, names in REASONS.items() for name in names.split(";")}
