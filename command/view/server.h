/* The page's HTTP server, on loopback. It works in GLib's default main context, and never waits. */
#pragma once

#include "command/view/studio.h"

typedef struct Server Server;

/* `port` 0 takes any that is free. The page shows the members of `about`, which this takes. */
Server *server_new(Studio *studio, JsonObject *about, int port, GError **error);
/* Before the studio. */
void server_free(Server *self);

/* With the token. */
const char *server_url(const Server *self);
int server_port(const Server *self);
