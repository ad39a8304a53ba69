# Words for an allergy in languages that have no rules. With no `script`, this file extracts nothing.
# For example: Allergie, alergia, anafilaxia, аллергия, アレルギー, 알레르기.
mentions_allergy: al+[eé]rg[iyj] | anaph[iy]la | anafila | ал+ерг | アレルギ | 알레르기
