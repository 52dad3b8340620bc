"""Why a run scores as it does: gaps between groups, suspect labels, cues and a learning curve."""
