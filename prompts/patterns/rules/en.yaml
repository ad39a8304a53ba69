keep:
  - I (live|work|teach|row|play|grow|keep|deploy|use|like|love|prefer)\b[^?]+$
  - (I'm|I am) (a|an|vegetarian|vegan|allergic)\b[^?]*$
  - My \w+ (\w+ )?is [^?]+$
