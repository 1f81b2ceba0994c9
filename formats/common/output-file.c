#include "formats/common/output-file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEAST_BYTES_TO_RESERVE ((gsize)1 << 20)

#define MAX_LINKS 40

char *gf_follow_links(const char *path) {
  char *target = g_strdup(path);
  for (int i = 0; i < MAX_LINKS; i++) {
    g_autofree char *link = g_file_read_link(target, NULL);
    if (!link)
      break;
    g_autofree char *folder = g_path_get_dirname(target);
    g_free(target);
    target = g_path_is_absolute(link) ? g_strdup(link) : g_build_filename(folder, link, NULL);
  }
  return target;
}

char *gf_path_beside(const char *path) {
  const char *ending = strrchr(path, '.');
  int stem =
      (int)(ending && !strchr(ending, G_DIR_SEPARATOR) ? ending - path : (gssize)strlen(path));
  return g_strdup_printf("%.*s-%08x%s", stem, path, g_random_int(), path + stem);
}

static gboolean refuse_path(GError **error) {
  return gf_fail(error, GF_ERROR_WRITE, "The file cannot be written (%s). Choose another location",
                 g_strerror(errno));
}

gboolean gf_output_path_check(const char *path, gboolean overwrite, GError **error) {
  g_autofree char *target = gf_follow_links(path);
  g_autofree char *folder = g_path_get_dirname(target);
  if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
    return gf_fail(error, GF_ERROR_WRITE,
                   "The folder %s does not exist. Make it, or choose another location", folder);
  if (access(folder, W_OK | X_OK) != 0)
    return gf_fail(error, GF_ERROR_WRITE,
                   "The folder %s cannot be written to (%s). Choose another location", folder,
                   g_strerror(errno));
  struct stat status;
  if (stat(target, &status) != 0)
    return errno == ENOENT || refuse_path(error);
  if (!S_ISREG(status.st_mode))
    return gf_fail(error, GF_ERROR_WRITE, "This is %s. Set location to a file",
                   S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
  if (!overwrite)
    return gf_fail(error, GF_ERROR_WRITE,
                   "The file exists. Choose another location, or set overwrite=true to replace it");
  return access(target, W_OK) == 0 || refuse_path(error);
}

gboolean gf_output_file_create(GfOutputFile *file, const char *path, gboolean overwrite,
                               GError **error) {
  *file = (GfOutputFile){.descriptor = -1, .target = gf_follow_links(path), .overwrite = overwrite};
  /* Whether the name is free is settled as the file is published, in the same step. */
  if (!gf_output_path_check(path, TRUE, error))
    return FALSE;
  g_autofree char *folder = g_path_get_dirname(file->target);
  g_autofree char *temporary = g_build_filename(folder, ".stacksink-XXXXXX", NULL);
  file->descriptor = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, 0666);
  if (file->descriptor < 0)
    return refuse_path(error);
  file->temporary = g_steal_pointer(&temporary);
  struct stat replaced;
  if (stat(file->target, &replaced) == 0)
    fchmod(file->descriptor, replaced.st_mode & 0777);
  return TRUE;
}

static gboolean report_failed_write(GError **error) {
  return gf_fail(error, GF_ERROR_WRITE,
                 "Writing failed (%s). Make room, or choose another location", g_strerror(errno));
}

gboolean gf_output_file_write(GfOutputFile *file, guint64 offset, gconstpointer from, gsize bytes,
                              GError **error) {
  /* ext4 would otherwise reserve each page by itself. If this fails, the write tells why. */
  if (bytes >= LEAST_BYTES_TO_RESERVE)
    fallocate(file->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)bytes);
  for (gsize done = 0; done < bytes;) {
    gssize written =
        pwrite(file->descriptor, (const guint8 *)from + done, bytes - done, (off_t)(offset + done));
    if (written >= 0)
      done += written;
    else if (errno != EINTR)
      return report_failed_write(error);
  }
  return TRUE;
}

static int rename_unless_taken(const char *from, const char *to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
    return 0;
  /* NFS lacks that flag, but a link is refused in one step too. */
  if (link(from, to) == 0) {
    unlink(from);
    return 0;
  }
  /* Some file systems have neither. */
  if (access(to, F_OK) != 0)
    return rename(from, to);
  errno = EEXIST;
  return -1;
}

/* The records may be the result of hours. */
static gboolean keep_beside_target(GfOutputFile *file, GError **error) {
  g_autofree char *beside = gf_path_beside(file->target);
  g_autofree char *temporary = g_steal_pointer(&file->temporary);
  return gf_fail(error, GF_ERROR_WRITE,
                 "The file has appeared since the start, and only overwrite=true would replace it. "
                 "The output is in %s instead",
                 rename_unless_taken(temporary, beside) == 0 ? beside : temporary);
}

gboolean gf_output_file_publish(GfOutputFile *file, GError **error) {
  if (!file->temporary)
    return TRUE;
  if ((file->overwrite ? rename : rename_unless_taken)(file->temporary, file->target) != 0)
    return errno == EEXIST ? keep_beside_target(file, error) : refuse_path(error);
  g_clear_pointer(&file->temporary, g_free);
  return TRUE;
}

gboolean gf_output_file_flush(GfOutputFile *file, GError **error) {
  int copy = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
  return copy < 0 || close(copy) == 0 || report_failed_write(error);
}

void gf_output_file_close(GfOutputFile *file) {
  if (file->descriptor >= 0)
    close(file->descriptor);
  if (file->temporary)
    unlink(file->temporary);
  g_free(file->temporary);
  g_free(file->target);
  *file = (GfOutputFile){.descriptor = -1};
}
