"""The build engine: steps, their graph, what is fresh, and publishing. It does not use Dagster."""
