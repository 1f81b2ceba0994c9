/* Shows ThreadSanitizer the order that GLib and GStreamer put between threads. They do it with
 * futexes and atomics in code that is not instrumented, so every locked access would look like a
 * race. A test program exports these functions, and they stand before the libraries' own. */
#include <dlfcn.h>
#include <gst/gst.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>

/* Declares `real`, the library's own function. */
#define REAL(name)                                                                                 \
  static void *found;                                                                              \
  if (!__atomic_load_n(&found, __ATOMIC_RELAXED))                                                  \
    __atomic_store_n(&found, dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);                           \
  __typeof__(&(name)) real = (__typeof__(&(name)))__atomic_load_n(&found, __ATOMIC_RELAXED)

/* Locks. */

void g_mutex_lock(GMutex *mutex) {
  REAL(g_mutex_lock);
  real(mutex);
  __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex) {
  REAL(g_mutex_trylock);
  gboolean is_locked = real(mutex);
  if (is_locked)
    __tsan_acquire(mutex);
  return is_locked;
}

void g_mutex_unlock(GMutex *mutex) {
  REAL(g_mutex_unlock);
  __tsan_release(mutex);
  real(mutex);
}

void g_rec_mutex_lock(GRecMutex *rec_mutex) {
  REAL(g_rec_mutex_lock);
  real(rec_mutex);
  __tsan_acquire(rec_mutex);
}

/* GLib's lock and unlock jump to pthread's, so the sanitizer sees those. Its trylock makes a call,
 * which races.txt would hide. */
gboolean g_rec_mutex_trylock(GRecMutex *rec_mutex) {
  REAL(g_rec_mutex_trylock);
  pthread_mutex_t *mutex = g_atomic_pointer_get(&rec_mutex->p);
  gboolean is_locked = mutex ? pthread_mutex_trylock(mutex) == 0 : real(rec_mutex);
  if (is_locked)
    __tsan_acquire(rec_mutex);
  return is_locked;
}

void g_rec_mutex_unlock(GRecMutex *rec_mutex) {
  REAL(g_rec_mutex_unlock);
  __tsan_release(rec_mutex);
  real(rec_mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex) {
  REAL(g_cond_wait);
  __tsan_release(mutex);
  real(cond, mutex);
  __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time) {
  REAL(g_cond_wait_until);
  __tsan_release(mutex);
  gboolean in_time = real(cond, mutex, end_time);
  __tsan_acquire(mutex);
  return in_time;
}

/* What is done once. */

typedef struct {
  GOnce *once;
  GThreadFunc function;
  gpointer argument;
} Once;

static gpointer run_once(gpointer data) {
  const Once *call = data;
  gpointer result = call->function(call->argument);
  __tsan_release((void *)&call->once->status);
  return result;
}

gpointer g_once_impl(GOnce *once, GThreadFunc func, gpointer arg) {
  REAL(g_once_impl);
  gpointer result = real(once, run_once, &(Once){once, func, arg});
  __tsan_acquire((void *)&once->status);
  return result;
}

gboolean(g_once_init_enter)(volatile void *location) {
  REAL(g_once_init_enter);
  gboolean is_first = real(location);
  __tsan_acquire((void *)location);
  return is_first;
}

void(g_once_init_leave)(volatile void *location, gsize result) {
  REAL(g_once_init_leave);
  __tsan_release((void *)location);
  real(location, result);
}

/* Work that is handed over. */

typedef struct {
  GFunc function;
  gpointer user_data;
} Worker;

static void run_worker(gpointer item, gpointer data) {
  __tsan_acquire(item);
  const Worker *worker = data;
  worker->function(item, worker->user_data);
}

/* Pools last as long as the process, and so may their Worker. */
GThreadPool *g_thread_pool_new(GFunc func, gpointer user_data, gint max_threads, gboolean exclusive,
                               GError **error) {
  REAL(g_thread_pool_new);
  return real(run_worker, g_memdup2(&(Worker){func, user_data}, sizeof(Worker)), max_threads,
              exclusive, error);
}

gboolean g_thread_pool_push(GThreadPool *pool, gpointer data, GError **error) {
  REAL(g_thread_pool_push);
  __tsan_release(data);
  return real(pool, data, error);
}

/* Counted references: whoever frees a thing comes after all who have let go of it. */

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box) {
  __tsan_acquire(box);
  if (clear_box)
    clear_box(box);
}

void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func) {
  REAL(g_atomic_rc_box_release_full);
  __tsan_release(mem_block);
  clear_box = clear_func;
  real(mem_block, acquire_and_clear);
}

void gst_mini_object_unref(GstMiniObject *mini_object) {
  REAL(gst_mini_object_unref);
  for (int count = 0; (count = g_atomic_int_get(&mini_object->refcount)) > 1;)
    if (g_atomic_int_compare_and_exchange(&mini_object->refcount, count, count - 1))
      return;
  real(mini_object);
}
