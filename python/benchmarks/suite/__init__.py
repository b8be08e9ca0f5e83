"""How many steps each trainer needs on twelve games: six to tune on, and six to report on."""
