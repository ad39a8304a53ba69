# Your team's own categories, beside the built-in ones: one word, then what belongs in it. For example:
#
# travel: Seats, airlines, loyalty schemes and the places that the user often goes to
# equipment: Hardware that the user owns or is issued
