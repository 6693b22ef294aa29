"""The parts of scripts/bench. Each runs in an empty workspace, with its scratch folder one level up."""
