#include "command/view/access.h"

#include "core/error.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

char *access_new_token(GError **error) {
  guint64 bits[2];
  if (getentropy(bits, sizeof bits) == 0)
    return g_strdup_printf("%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", bits[0],
                           bits[1]);
  g_set_error(error, GF_ERROR, GF_ERROR_READ, "There are no random numbers for the page's URL: %s",
              g_strerror(errno));
  return NULL;
}

/* It takes as long however many characters are right, so its time tells nothing of the token. */
static gboolean starts_with_secret(const char *text, const char *secret) {
  gsize length = strlen(secret);
  if (strlen(text) < length)
    return FALSE;
  volatile guint8 difference = 0;
  for (gsize i = 0; i < length; i++)
    difference |= (guint8)(text[i] ^ secret[i]);
  return difference == 0;
}

/* Any other name may be a stranger's that was made to resolve to this machine. The port is free,
 * since ssh may forward another. */
static gboolean is_loopback(const char *host) {
  return host && g_regex_match_simple("^(localhost|127\\.0\\.0\\.1|\\[::1\\])(:[0-9]+)?$", host,
                                      G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* A browser names the page that has made a request, unless that only fetches from its own site. */
static gboolean is_own_origin(const char *origin, const char *host) {
  g_autofree char *own = g_strconcat("http://", host, NULL);
  return !origin || g_ascii_strcasecmp(origin, own) == 0;
}

const char *access_admit(SoupServerMessage *message, const char *token) {
  SoupMessageHeaders *headers = soup_server_message_get_request_headers(message);
  const char *host = soup_message_headers_get_one(headers, "Host");
  const char *path = g_uri_get_path(soup_server_message_get_uri(message));
  g_autofree char *prefix = g_strconcat("/", token, "/", NULL);
  gboolean is_admitted = is_loopback(host) &&
                         is_own_origin(soup_message_headers_get_one(headers, "Origin"), host) &&
                         starts_with_secret(path, prefix);
  return is_admitted ? path + strlen(prefix) : NULL;
}
