stop: a an the user users is are was i my in on of to and for has have with it
