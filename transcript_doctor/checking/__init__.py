"""What the commands that judge sessions share: settings, results, baselines, advice and worker processes."""
