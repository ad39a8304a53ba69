travel: Seats, airlines, hotels and loyalty schemes
