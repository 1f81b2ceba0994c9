#include "command/view/studio.h"

#include "command/view/controls.h"
#include "command/view/facts.h"

#define MILLISECONDS(count) ((count) * G_TIME_SPAN_MILLISECOND)
/* A browser has only a few connections for all its tabs. */
#define LONGEST_WAIT MILLISECONDS(1000)
#define NAP MILLISECONDS(4)
#define IDLE_NAP MILLISECONDS(50)
#define FACTS_PERIOD MILLISECONDS(100)

static const gint64 least_period[N_PANELS] = {[PANEL_PICTURE] = MILLISECONDS(40),
                                              [PANEL_SPECTRUM] = MILLISECONDS(100),
                                              [PANEL_PLOT] = MILLISECONDS(250),
                                              [PANEL_HISTORY] = MILLISECONDS(250),
                                              [PANEL_RANGE] = MILLISECONDS(1000)};

typedef struct {
  Order order;
  gint64 deadline;
  guint64 least_edition; /* nothing from before the order is sent */
} Job;

typedef struct {
  Answer answer;
  GError *error;
  gint64 due; /* when the next may be made */
} Latest;

struct Studio {
  StudioSetup setup;
  GPtrArray *controls;
  GAsyncQueue *orders; /* of GTask, each with a Job */
  GThread *thread;
  int is_stopping, has_stopped; /* atomic */

  /* The thread's. */
  Panels panels;
  Player player;
  GPtrArray *waiting; /* the tasks that wait for a panel */
  Latest latest[N_PANELS];
  gboolean has_shown_a_picture;
  gint64 facts_due;
};

void answer_free(Answer *self) {
  g_clear_pointer(&self->content.bytes, g_bytes_unref);
  g_free(self);
}

/* Takes `task`. */
static void reply(GTask *task, Answer answer, const GError *error) {
  if (error) {
    g_task_return_error(task, g_error_copy(error));
  } else {
    if (answer.content.bytes)
      g_bytes_ref(answer.content.bytes);
    g_task_return_pointer(task, g_memdup2(&answer, sizeof answer), (GDestroyNotify)answer_free);
  }
  g_object_unref(task);
}

static void forget(Latest *latest) {
  g_clear_pointer(&latest->answer.content.bytes, g_bytes_unref);
  g_clear_error(&latest->error);
}

static void make(Studio *self, Panel panel) {
  Latest *latest = &self->latest[panel];
  gint64 start = g_get_monotonic_time();
  forget(latest);
  latest->answer = (Answer){panels_make(&self->panels, panel, &self->player.scene, &latest->error),
                            self->player.edition};
  /* What lies beside the picture leaves most of the time to that. */
  gint64 cost = panel > PANEL_SNAPSHOT ? g_get_monotonic_time() - start : 0;
  latest->due = start + MAX(least_period[panel], cost + MIN(4 * cost, LONGEST_WAIT));
  self->has_shown_a_picture |= panel == PANEL_PICTURE && latest->answer.content.bytes;
}

static gboolean change_picture(Studio *self, const Control *control, const GValue *value,
                               GError **error) {
  Player *player = &self->player;
  processor_change(control->processor, control->element, control->spec->name, value);
  player->edition++;
  make(self, PANEL_PICTURE);
  if (self->latest[PANEL_PICTURE].error) {
    g_propagate_error(error, g_steal_pointer(&self->latest[PANEL_PICTURE].error));
    make(self, PANEL_PICTURE);
    return FALSE;
  }
  if (player->scene.has_pixel && g_str_equal(control->spec->name, "part"))
    player_pick_pixel(player, player->scene.pixel_x, player->scene.pixel_y);
  return TRUE;
}

static gboolean set_control(Studio *self, const Order *order, GError **error) {
  const Control *control = controls_find(self->controls, order->name, error);
  g_auto(GValue) value = G_VALUE_INIT;
  if (!control || !control_parse(control, order->text, &value, error))
    return FALSE;
  return control->processor == self->panels.picture
             ? change_picture(self, control, &value, error)
             : player_change(&self->player, control->element, control->spec->name, &value, error);
}

static void carry_out(Studio *self, const Order *order, GError **error) {
  Player *player = &self->player;
  switch (order->kind) {
  case ORDER_SET:
    set_control(self, order, error);
    break;
  case ORDER_FOCUS:
    player_focus(player, order->text, error);
    break;
  case ORDER_PICK:
    player_pick_pixel(player, order->x, order->y);
    self->latest[PANEL_PLOT].due = self->latest[PANEL_HISTORY].due = 0;
    break;
  case ORDER_START_AFRESH:
    player_start_afresh(player);
    break;
  default:
    player->is_paused = order->kind == ORDER_PAUSE;
  }
}

static void publish_facts(Studio *self) {
  const Player *player = &self->player;
  GstElement *source = player->replay ? replay_source(player->replay) : self->setup.source;
  board_set_facts(self->setup.board, facts_describe(player, source, panels_render(&self->panels)));
  self->facts_due = g_get_monotonic_time() + FACTS_PERIOD;
}

static void take_order(Studio *self, GTask *task) {
  Job *job = g_task_get_task_data(task);
  const Order *order = &job->order;
  if (order->kind == ORDER_PANEL) {
    job->least_edition = self->player.edition;
    g_ptr_array_add(self->waiting, task);
    return;
  }
  g_autoptr(GError) error = NULL;
  carry_out(self, order, &error);
  publish_facts(self);
  reply(task, (Answer){.edition = self->player.edition}, error);
}

/* Tells whether it has answered. */
static gboolean serve(Studio *self, GTask *task) {
  const Job *job = g_task_get_task_data(task);
  Latest *latest = &self->latest[job->order.panel];
  gint64 now = g_get_monotonic_time();
  if (latest->answer.edition < self->player.edition && now >= latest->due)
    make(self, job->order.panel);
  gboolean is_new =
      latest->answer.edition > job->order.after && latest->answer.edition >= job->least_edition;
  if (is_new && (latest->answer.content.bytes || latest->error))
    reply(task, latest->answer, latest->error);
  else if (now > job->deadline)
    reply(task, (Answer){.edition = job->order.after}, NULL);
  else
    return FALSE;
  return TRUE;
}

static gboolean picture_is_wanted(const Studio *self) {
  const Latest *latest = &self->latest[PANEL_PICTURE];
  if (latest->answer.edition < self->player.edition || g_get_monotonic_time() < latest->due)
    return FALSE;
  for (guint i = 0; i < self->waiting->len; i++) {
    const Order *order = &((const Job *)g_task_get_task_data(self->waiting->pdata[i]))->order;
    if (order->panel == PANEL_PICTURE && (order->after >= latest->answer.edition || latest->error))
      return TRUE;
  }
  return FALSE;
}

/* FALSE after a false start. */
static gboolean report_failure(Studio *self) {
  if (!self->has_shown_a_picture &&
      self->latest[PANEL_PICTURE].answer.edition < self->player.edition)
    make(self, PANEL_PICTURE);
  const GError *failure =
      self->player.failure ? self->player.failure : self->latest[PANEL_PICTURE].error;
  if (failure && !self->has_shown_a_picture && self->setup.on_false_start) {
    self->setup.on_false_start(failure, self->setup.data);
    return FALSE;
  }
  board_set_problem(self->setup.board, failure ? failure->message : NULL);
  return TRUE;
}

static gpointer work(gpointer data) {
  Studio *self = data;
  for (gint64 nap = 0; !g_atomic_int_get(&self->is_stopping);) {
    GTask *task = g_async_queue_timeout_pop(self->orders, nap);
    if (task)
      take_order(self, task);
    gboolean has_advanced = player_advance(&self->player, picture_is_wanted(self));
    if (!report_failure(self))
      break;
    if (g_get_monotonic_time() >= self->facts_due)
      publish_facts(self);
    for (guint i = self->waiting->len; i-- > 0;)
      if (serve(self, self->waiting->pdata[i]))
        g_ptr_array_remove_index(self->waiting, i);
    gboolean is_awaited = self->waiting->len > 0 || self->player.inbox;
    nap = has_advanced ? 0 : is_awaited ? NAP : IDLE_NAP;
  }
  g_atomic_int_set(&self->has_stopped, TRUE);
  return NULL;
}

static void free_job(gpointer data) {
  Job *job = data;
  g_free((char *)job->order.name);
  g_free((char *)job->order.text);
  g_free(job);
}

void studio_order(Studio *self, const Order *order, GAsyncReadyCallback done, gpointer data) {
  Job job = {*order, .deadline = g_get_monotonic_time() + LONGEST_WAIT};
  job.order.name = g_strdup(order->name);
  job.order.text = g_strdup(order->text);
  GTask *task = g_task_new(NULL, NULL, done, data);
  g_task_set_task_data(task, g_memdup2(&job, sizeof job), free_job);
  g_async_queue_push(self->orders, task);
}

void studio_describe(Studio *self, JsonObject *to) {
  json_object_set_array_member(to, "controls", controls_describe(self->controls));
  board_describe(self->setup.board, to);
}

Studio *studio_new(const StudioSetup *setup, GError **error) {
  Studio *self = g_new(Studio, 1);
  *self = (Studio){.setup = *setup,
                   .controls = controls_new(),
                   .orders = g_async_queue_new(),
                   .player = {.board = setup->board, .inbox = setup->inbox},
                   .waiting = g_ptr_array_new()};
  if (!panels_init(&self->panels, setup->render, error) ||
      !player_init(&self->player, setup->file, setup->recipe, setup->render, error)) {
    studio_free(self);
    return NULL;
  }
  controls_add(self->controls, self->player.scene.recipe);
  controls_add(self->controls, self->panels.picture);
  publish_facts(self);
  self->thread = g_thread_new("view", work, self);
  return self;
}

gboolean studio_stop(Studio *self, gint64 microseconds) {
  g_atomic_int_set(&self->is_stopping, TRUE);
  gint64 deadline = g_get_monotonic_time() + microseconds;
  while (!g_atomic_int_get(&self->has_stopped) && g_get_monotonic_time() < deadline)
    g_usleep(NAP);
  return g_atomic_int_get(&self->has_stopped);
}

void studio_free(Studio *self) {
  g_atomic_int_set(&self->is_stopping, TRUE);
  g_clear_pointer(&self->thread, g_thread_join);
  g_autoptr(GError) ended = g_error_new(GF_ERROR, GF_ERROR_INPUT, "The run has ended");
  for (GTask *task = NULL; (task = g_async_queue_try_pop(self->orders));)
    g_ptr_array_add(self->waiting, task);
  for (guint i = 0; i < self->waiting->len; i++)
    reply(self->waiting->pdata[i], (Answer){0}, ended);
  for (int panel = 0; panel < N_PANELS; panel++)
    forget(&self->latest[panel]);
  g_ptr_array_unref(self->waiting);
  g_async_queue_unref(self->orders);
  g_ptr_array_unref(self->controls);
  player_clear(&self->player);
  panels_clear(&self->panels);
  g_free(self);
}
