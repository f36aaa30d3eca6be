"""Maps, tables and presets, each turned into one Mdp. The only place that parses."""
