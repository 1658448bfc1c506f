"""Figures of the BDVAE's structure and training."""

from pancancer_assets.report.figure import FigureSpec

FIGURES = [
    FigureSpec(
        "encoders",
        "From genes to encoders to latents",
        "The final model's structure. Left: its latents by kind of encoder, with the number of encoders. "
        "Right: the share of each gene set that is among the expression features and the variant scores. "
        "A larger dot holds more sets.",
        "encoders",
        {
            "kinds": """
                SELECT modality, kind, count(*) AS encoders, sum(n_latents)::BIGINT AS latents
                FROM pathway_masks WHERE fold = 'final' GROUP BY ALL ORDER BY modality, latents DESC, kind""",
            "overlap": """
                SELECT pathway, rna_overlap, wes_overlap, reason IS NULL AS has_encoder
                FROM gene_set_overlap WHERE fold = 'final' ORDER BY pathway""",
        },
        paper="after BDVAE Fig. 1",
    ),
    FigureSpec(
        "bdvae_training",
        "The BDVAE during training",
        "The mean over folds at every epoch, in a band of one standard deviation. The validation split is "
        "made of training patients; held-out patients are not seen.",
        "training",
        {
            "history": """
                SELECT fold, training_epoch AS epoch, split, reconstruction, mmd, response, auc
                FROM bdvae_history ORDER BY fold, epoch, split"""
        },
    ),
]
