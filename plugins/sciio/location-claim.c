#include "plugins/sciio/location-claim.h"

#include "formats/common/numbered-path.h"
#include "formats/common/output-file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_PREFIX ".stacksink-lock-"
#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)

/* The lock file is named after the location's first file, so that just one of two equal locations
 * gets it. It holds the location without its folder, for those that only overlap. */
struct GfLocationClaim {
  char *path;
  int descriptor;
};

/* A file system that has no locks refuses nobody. */
static gboolean is_refused(int descriptor, int kind) {
  return flock(descriptor, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static gboolean refuse(const char *path, GError **error) {
  return gf_fail(error, GF_ERROR_WRITE,
                 "%s: Another stacksink, in this pipeline or another, is set to write this file. "
                 "Choose another location",
                 path);
}

/* The last holder removes the file, perhaps just after it was opened here. */
static gboolean is_still_there(const GfLocationClaim *claim) {
  struct stat opened, named;
  return fstat(claim->descriptor, &opened) == 0 && lstat(claim->path, &named) == 0 &&
         opened.st_ino == named.st_ino;
}

static gboolean lock(GfLocationClaim *claim, const char *first, GError **error) {
  enum { MOST_ATTEMPTS = 8 };
  for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    claim->descriptor = open(claim->path, O_RDWR | O_CREAT | OPEN_FLAGS, 0666);
    /* Another user's, perhaps of a run that was killed. */
    if (claim->descriptor < 0 && errno == EACCES)
      claim->descriptor = open(claim->path, O_RDONLY | OPEN_FLAGS);
    if (claim->descriptor < 0)
      return gf_fail(error, GF_ERROR_WRITE,
                     "%s: No file can be made in its folder (%s). Choose another location", first,
                     g_strerror(errno));
    gboolean is_taken = is_refused(claim->descriptor, LOCK_EX);
    if (!is_taken && is_still_there(claim))
      return TRUE;
    close(claim->descriptor);
    claim->descriptor = -1;
    if (is_taken)
      break;
  }
  return refuse(first, error);
}

/* The name of a file that both reach, as far as their first files tell. */
static char *find_overlap(const char *one, const char *other) {
  g_autofree char *first = gf_numbered_path(one, 0), *others_first = gf_numbered_path(other, 0);
  if (gf_numbered_path_reaches(other, first))
    return g_steal_pointer(&first);
  return gf_numbered_path_reaches(one, others_first) ? g_steal_pointer(&others_first) : NULL;
}

static char *find_overlap_with_lock(const char *pattern, const char *lock_path) {
  char other[2 * NAME_MAX + 1] = {0};
  int descriptor = open(lock_path, O_RDONLY | OPEN_FLAGS);
  if (descriptor < 0)
    return NULL;
  char *shared =
      read(descriptor, other, sizeof other - 1) > 0 ? find_overlap(pattern, other) : NULL;
  if (shared && !is_refused(descriptor, LOCK_SH))
    g_clear_pointer(&shared, g_free);
  close(descriptor);
  return shared;
}

static gboolean check_others(const GfLocationClaim *claim, const char *folder, const char *pattern,
                             GError **error) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
    if (!g_str_has_prefix(name, LOCK_PREFIX) || g_str_has_suffix(claim->path, name))
      continue;
    g_autofree char *lock_path = g_build_filename(folder, name, NULL);
    g_autofree char *shared = find_overlap_with_lock(pattern, lock_path);
    if (shared) {
      g_autofree char *path = g_build_filename(folder, shared, NULL);
      return refuse(path, error);
    }
  }
  return TRUE;
}

GfLocationClaim *gf_location_claim_new(const char *location, GError **error) {
  g_autofree char *first = gf_numbered_path(location, 0), *target = gf_follow_links(first);
  g_autofree char *folder = g_path_get_dirname(target), *name = g_path_get_basename(target);
  g_autofree char *as_given = g_path_get_basename(location);
  g_autofree char *pattern =
      gf_path_is_numbered(as_given) ? g_strdup(as_given) : gf_numbered_path_escape(name);
  g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);

  g_autoptr(GfLocationClaim) claim = g_new(GfLocationClaim, 1);
  /* The program may change its working folder meanwhile. */
  g_autofree char *current = g_get_current_dir();
  g_autofree char *lock_name = g_strdup_printf(LOCK_PREFIX "%.16s", digest);
  claim->path =
      g_build_filename(g_path_is_absolute(folder) ? "" : current, folder, lock_name, NULL);
  if (!lock(claim, first, error))
    return NULL;
  /* The lock holds without it, and a full disk is better told of by the recording's own error. */
  gssize ignored G_GNUC_UNUSED = write(claim->descriptor, pattern, strlen(pattern) + 1);
  return check_others(claim, folder, pattern, error) ? g_steal_pointer(&claim) : NULL;
}

void gf_location_claim_free(GfLocationClaim *claim) {
  if (claim->descriptor >= 0) {
    unlink(claim->path);
    close(claim->descriptor);
  }
  g_free(claim->path);
  g_free(claim);
}
