"""Summary views. Each line has its own query, and a study with both lines gets their union."""

from collections.abc import Sequence

from pancancer_assets.lake.declare import (
    COHORT,
    GENE,
    MODEL,
    PATIENT_ID,
    REASON,
    ROLE,
    SCHEME,
    Column,
    View,
    flag,
    integer,
    number,
    text,
)


def _for_each_line(name: str, description: str, columns: Sequence[Column], **queries: str) -> list[View]:
    """A column that a line's query does not give is NULL, so the view is the same in every study."""
    blank = ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in columns)
    typed = ", ".join(f'"{column.name}"::{column.type} AS "{column.name}"' for column in columns)
    return [
        View(
            name,
            description,
            f"SELECT '{line}' AS line, {typed} FROM (({sql}) UNION ALL BY NAME (SELECT {blank} WHERE false))",
            [text("line", "`mortality` or `response`."), *columns],
        )
        for line, sql in queries.items()
    ]


_LEADERBOARD = _for_each_line(
    "leaderboard",
    "Every model's headline score on held-out patients, best first within each scheme.",
    [
        SCHEME,
        MODEL,
        ROLE,
        text("metric", "`within_type_c` for mortality, and `auc` within cohort for response."),
        number("value", "The score. Chance is 0.5."),
        number("ci_low", "Lower end of its 95% bootstrap interval."),
        number("ci_high", "Upper end of that interval."),
        number("difference", "This model's score minus the main model's, on the same patients."),
        number("difference_low", "Lower end of the difference's interval."),
        number("difference_high", "Upper end of the difference's interval."),
        integer("n", "Patients scored."),
        REASON,
    ],
    mortality="""
        FROM mortality_scores WHERE subset = 'all' AND metric = 'within_type_c'
        ORDER BY scheme, value DESC, model""",
    response="""
        FROM response_scores WHERE subset_kind = 'all' AND metric = 'auc'
        ORDER BY scheme <> 'leave_cohort_out', scheme, value DESC, model""",
)

_TOP_GENES = _for_each_line(
    "top_genes",
    "Each line's 100 leading genes. It is a ranking by the models, not a test.",
    [
        integer("rank", "Mortality: by the size of its effect on risk. Response: by `importance`."),
        GENE,
        text("modality", "`rna` for the gene's expression, or `wes` for its mutations."),
        text("direction", "`favourable` if more of it goes with survival or response, else `unfavourable`."),
        number("importance", "Mean absolute Integrated Gradients attribution. Lines have their own scales."),
        integer("folds_agreeing", "Mortality: the folds whose network gives the gene this direction."),
    ],
    mortality="SELECT *, 'rna' AS modality FROM survival_genes ORDER BY rank LIMIT 100",
    response="""
        SELECT row_number() OVER (ORDER BY genes.rank) AS rank, gene, modality,
            if(direction > 0, 'favourable', 'unfavourable') AS direction, mean_abs_attribution AS importance
        FROM response_gene_importance AS genes
        WHERE fold = 'final' AND gene IS NOT NULL AND mean_abs_attribution > 0 ORDER BY 1 LIMIT 100""",
)

_TOP_PATHWAYS = _for_each_line(
    "top_pathways",
    "Gene sets, strongest first: those that go with response, and those enriched in a mortality cluster.",
    [
        integer("rank", "1 is the line's strongest."),
        text("pathway", "The gene set. `wes_` marks its mutations."),
        text("goes_with", "`response` or `no response` for higher activity, or the final fold's cluster."),
        flag("held_out", "True if tested on held-out patients. False is a description, not evidence."),
        number("auc", "Response: the held-out AUC of the pathway's score, within cohort."),
        number("p_value", "Response: by permutation. Mortality: hypergeometric."),
        number("p_adjusted", "Response: family-wise. Mortality: Benjamini-Hochberg."),
        REASON,
    ],
    mortality="""
        SELECT row_number() OVER (ORDER BY p_value, gene_set, cluster) AS rank, gene_set AS pathway,
            'cluster ' || cluster AS goes_with, false AS held_out, p_value, q_value AS p_adjusted
        FROM cluster_enrichment WHERE fold = 'final' ORDER BY rank""",
    response="""
        SELECT *, true AS held_out,
            CASE WHEN direction > 0 THEN 'response' WHEN direction < 0 THEN 'no response' END AS goes_with
        FROM pathway_evidence ORDER BY rank""",
)

# A curve says nothing about the time after its last patient, unless it has reached zero.
_FROM_CURVE = ", ".join(
    [
        "max(at_risk) AS patients, sum(events) AS events, min(time) FILTER (survival <= 0.5) AS median_days",
        *(
            f"CASE WHEN max(time) >= {years * 365.25} OR min(survival) = 0 THEN "
            f"coalesce(min(survival) FILTER (time <= {years * 365.25}), 1) END AS survival_{years}y"
            for years in (1, 3)
        ),
    ]
)

_CLUSTER_SURVIVAL = _for_each_line(
    "cluster_survival",
    "Survival of held-out patients, by the cluster that they were assigned to.",
    [
        SCHEME,
        text("endpoint", "Response: `pfs`, `os` or `pfs_or_os`. NULL for the study's `mortality.endpoint`."),
        text("cluster", "Mortality: `low`, `middle` or `high` risk. Response: `C1-NR`, `C2-R`, `C3-Mixed`."),
        integer("patients", "Held-out patients, pooled over folds."),
        integer("events", "Those who had the event."),
        number("median_days", "Kaplan-Meier median. NULL if not reached."),
        number("survival_1y", "Kaplan-Meier survival at one year. NULL past follow-up."),
        number("survival_3y", "The same at three years."),
        number("trend_p", "The stratified log-rank test for a trend over all the clusters."),
        REASON,
    ],
    mortality=f"""
        FROM (
            SELECT 'cv' AS scheme, risk_group AS cluster, {_FROM_CURVE} FROM mortality_cluster_curves
            WHERE fold = 'cv' AND "sample" = 'held_out' GROUP BY risk_group
        ) LEFT JOIN (
            SELECT p_value AS trend_p, reason FROM mortality_cluster_tests
            WHERE fold = 'cv' AND "sample" = 'held_out' AND test = 'trend'
        ) ON true ORDER BY list_position(['low', 'middle', 'high'], cluster)""",
    response=f"""
        FROM (
            SELECT scheme, endpoint, cluster, {_FROM_CURVE} FROM response_survival_curves
            WHERE NOT in_sample GROUP BY scheme, endpoint, cluster
        ) LEFT JOIN (
            SELECT scheme, endpoint, p_value AS trend_p, reason FROM response_survival_tests
            WHERE NOT in_sample AND test = 'trend'
        ) USING (scheme, endpoint) ORDER BY scheme <> 'leave_cohort_out', scheme, endpoint, cluster""",
)

_LONG_EXPRESSION = [
    View(
        f"{line}_expression_long",
        f"`{line}_expression` with a row for each patient and measured gene. Filter it by gene to be quick.",
        f"""
        SELECT cohort, patient_id, sample_id, gene, expression[position]::DOUBLE AS value
        FROM {line}_expression JOIN {line}_patients USING (cohort, patient_id) CROSS JOIN {line}_genes
        WHERE NOT isnan(expression[position])""",
        [COHORT, PATIENT_ID, text("sample_id", "The patient's sample."), GENE, number("value", "log2(x+1).")],
    )
    for line in ("mortality", "response")
]

VIEWS = [*_LEADERBOARD, *_TOP_GENES, *_TOP_PATHWAYS, *_CLUSTER_SURVIVAL, *_LONG_EXPRESSION]
