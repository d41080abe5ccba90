// A game that uses every function of the header. Arguments: the site, the key and the install.

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bundlefarm.h"

#define EXPECT(condition)                                                         \
  if (!(condition)) {                                                             \
    fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, bf_last_error()); \
    exit(1);                                                                      \
  }
#define OK(call) EXPECT((call) == BF_STATUS_OK)

struct Screen {
  _Atomic uint64_t done, total;
  atomic_int lines;
  atomic_bool cancelled;
};

static void on_progress(void *context, uint64_t done, uint64_t total) {
  struct Screen *screen = context;
  screen->done = done;
  screen->total = total;
}

static void on_log(void *context, const char *line) {
  ((struct Screen *)context)->lines += strstr(line, "core.bin") != NULL;
}

static bool is_cancelled(void *context) { return ((struct Screen *)context)->cancelled; }

// Does and prints every step until the handle is no longer pending.
static BfRequestState settle(BfLoader *loader, BfHandle *handle, const char *problem) {
  for (;;) {
    BfRequestState state = BF_REQUEST_STATE_READY;
    if (handle) OK(bf_handle_state(handle, &state));
    BfStep step;
    OK(bf_loader_next_step(loader, state == BF_REQUEST_STATE_PENDING ? 20 : 0, &step));
    BfStepKind kind = step.kind;
    if (kind == BF_STEP_KIND_LOAD) {
      printf("load %s from %s\n", step.bundle, strrchr(step.files.items[0], '/') + 1);
      OK(bf_loader_loaded(loader, step.bundle, problem));
    } else if (kind == BF_STEP_KIND_UNLOAD) {
      printf("unload %s\n", step.bundle);
    }
    bf_step_free(&step);
    if (kind == BF_STEP_KIND_NONE && state != BF_REQUEST_STATE_PENDING) return state;
  }
}

static void update(BfClient *client) {
  struct Screen screen = {.cancelled = true};
  BfObserver observer = {&screen, on_progress, on_log, is_cancelled};
  BfRelease release;
  BfPending pending;
  BfUpdated updated;
  EXPECT(bf_client_release(client, &release) == BF_STATUS_NOT_INSTALLED);
  EXPECT(bf_client_update(client, NULL, false, &observer, &updated) == BF_STATUS_CANCELLED);
  screen.cancelled = false;
  OK(bf_client_check(client, NULL, NULL, &pending));
  OK(bf_client_update(client, NULL, false, &observer, &updated));
  EXPECT(screen.done == pending.download_bytes && screen.total == screen.done && screen.lines == 1);
  OK(bf_client_release(client, &release));
  printf("release %d, version %s: %d file of %d bytes\n", (int)release.sequence, release.version,
         (int)updated.installed, (int)pending.download_bytes);

  uint32_t chunk = 7;
  BfSelection caves = {.chunks = &chunk, .chunk_count = 1};
  bool has;
  BfStrings files;
  EXPECT(bf_client_locate(client, "caves", &files) == BF_STATUS_NOT_INSTALLED);
  OK(bf_client_update(client, &caves, true, NULL, &updated));
  OK(bf_client_has(client, &caves, &has));
  OK(bf_client_locate(client, "caves", &files));
  EXPECT(has && files.count == 1);
  bf_strings_free(&files);
}

static void load(BfClient *client) {
  BfLoader *loader;
  BfHandle *cloak, *spare;
  BfUpdated updated;
  BfStrings names;
  const char *label = "outfits";
  BfSelection outfits = {.labels = {&label, 1}};
  OK(bf_loader_new(client, 8, 1 << 20, NULL, &loader));
  EXPECT(bf_client_update(client, NULL, false, NULL, &updated) == BF_STATUS_BUSY);
  EXPECT(bf_loader_request(loader, "hat", &cloak) == BF_STATUS_UNKNOWN);
  OK(bf_loader_prefetch(loader, &outfits));
  OK(bf_loader_request_bundles(loader, &outfits, &cloak));
  EXPECT(settle(loader, cloak, "out of memory") == BF_REQUEST_STATE_FAILED);
  puts(bf_last_error());
  bf_handle_free(cloak);

  OK(bf_loader_request(loader, "cape \xC3\xA9" "carlate", &cloak));
  EXPECT(settle(loader, cloak, NULL) == BF_REQUEST_STATE_READY);
  OK(bf_handle_clone(cloak, &spare));
  bf_handle_free(cloak);
  OK(bf_loader_set_pool_limit(loader, 0, 0));
  settle(loader, spare, NULL);
  OK(bf_handle_bundles(spare, &names));
  printf("still held: %s, %s\n", names.items[0], names.items[1]);
  bf_strings_free(&names);
  bf_handle_free(spare);
  settle(loader, NULL, NULL);
  bf_loader_free(loader);
}

int main(int count, const char **arguments) {
  EXPECT(count == 4);
  BfClient *client;
  BfUpdated updated;
  BfConfig config = bf_config_default();
  EXPECT(bf_client_open(NULL, &client) == BF_STATUS_INVALID);
  EXPECT(bf_client_open(&config, &client) == BF_STATUS_INVALID);
  config.sites = (BfStrings){&arguments[1], 1};
  config.keys = (BfStrings){&arguments[2], 1};
  config.folder = arguments[3];
  config.channel = "live";
  config.app_version = "1.9";
  OK(bf_client_open(&config, &client));
  EXPECT(bf_client_update(client, NULL, false, NULL, &updated) == BF_STATUS_APP_TOO_OLD);
  bf_client_free(client);

  config.app_version = "2.0";
  OK(bf_client_open(&config, &client));
  update(client);
  load(client);
  bf_client_free(client);
  return 0;
}
