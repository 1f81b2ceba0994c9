foreach name : ['descriptions', 'own-memory', 'plan-sharing']
  test_programs += {name: files(name + '.c', 'application.c')}
endforeach
