/* Who may use the page: whoever has its URL, and no other page in their browser. */
#pragma once

#include <libsoup/soup.h>

/* The secret that starts each path. */
char *access_new_token(GError **error);

/* What follows /TOKEN/ in the request's path. NULL if the request must be refused. */
const char *access_admit(SoupServerMessage *message, const char *token);
