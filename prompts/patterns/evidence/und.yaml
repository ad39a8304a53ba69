# Frequent words of Latin-script languages that have no lists here. They keep such a text from being read with
# another language's lists: Portuguese "no" means "in the". In a text that they claim, the checks relax.
markers: >-
  eu nao sou estou tenho meu minha voce uma um com em os do da na no ao muito mas mais tambem usuario usuaria
  utilizador moro mora gosto gosta trabalho trabalha agora sim obrigado que de para e o
  io sono ho mio mia non che di il gli della nel nella per anche molto utente abito piace sempre
  ik ben heb mijn niet geen het een van voor maar ook gebruiker woon woont naar
  jag jeg ar er har min mitt inte ikke och og att som pa av anvandaren bor
  jestem mam moj moja nie sie jest w z ze uzytkownik mieszkam jsem je
  benim bir ve degil icin bu cok kullanici
  saya aku tidak dan yang dengan pengguna tinggal suka
  toi khong cua va nguoi olen ei ja mina sunt nu si nem az egy vagyok
