mortality.folds: 2
mortality.epochs: 10
mortality.snapshots: [3, 10]
mortality.surrogate.trees: 40
mortality.maps.umap.iterations: 50
mortality.maps.umap.engine: builtin
mortality.attributed_patients: 150
mortality.clusters.leiden.stability_repeats: 2
mortality.cluster_genes.trees: 15
mortality.bootstrap_samples: 50
