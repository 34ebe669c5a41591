# Best-worst counting: (wins - losses) / (wins + losses). It cannot score unseen items.
name: bws
architecture: counting
