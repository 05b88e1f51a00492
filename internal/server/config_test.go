package server_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"loadgen/internal/rundir"
)

// pages is the body at each address. Any other is not found.
type pages map[string]string

// listen returns the pages' URL, and a function that lists what has been asked for.
func (p pages) listen(t *testing.T) (url string, asked func() []string) {
	var mu sync.Mutex
	var all []string
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, req.URL.RequestURI())
		if body, has := p[req.URL.RequestURI()]; has {
			_, _ = io.WriteString(w, body)
		} else {
			http.NotFound(w, req)
		}
	}))
	t.Cleanup(listener.Close)
	return listener.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(all)
	}
}

func (p pages) read(t *testing.T, software, flags string) rundir.Server {
	t.Helper()
	url, _ := p.listen(t)
	found := []rundir.Server{{Software: software}}
	open(t, url, flags).ReadConfig(t.Context(), found)
	return found[0]
}

func lines(config map[string]string) string {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(config)) {
		all = append(all, key+"="+config[key])
	}
	return strings.Join(all, " ")
}

const (
	vllmInfo   = "/server_info?config_format=json"
	vllmLabels = `vllm:cache_config_info{_resolved="True",block_size="16",enable_prefix_caching="True",engine="%d",` +
		`kv_cache_memory_bytes="4096000",kv_cache_size_tokens="1000",num_gpu_blocks="63",sliding_window="None"} 1.0` +
		"\n"
)

var vllm = pages{
	"/metrics": fmt.Sprintf(vllmLabels+vllmLabels, 0, 1),
	vllmInfo: `{"vllm_config":{"instance_id":"a1b2c","cache_config":{"block_size":16},"speculative_config":null,
		"model_config":{"tokenizer":"Qwen/Qwen3-8B","hf_token":"abc","seed":0},
		"parallel_config":{"tensor_parallel_size":2,"data_parallel_master_port":41234},
		"scheduler_config":{"max_num_seqs":8,"max_num_batched_tokens":2048}},
		"vllm_env":{"VLLM_USE_X":true,"VLLM_OBJECT_STORAGE_SHM_BUFFER_NAME":"a","OTHER":"b"},
		"system_env":{"nvidia_driver_version":"580.65.06","env_vars":"A=b"}}`,
}

func TestEachKindOfServer(t *testing.T) {
	const sglang = `{"schedule_policy":"fcfs","random_seed":77,"max_running_requests":null,"chunked_prefill_size":-1,
		"max_prefill_tokens":512,"max_total_num_tokens":900,"status":"ready","internal_states":[
		{"effective_max_running_requests_per_dp":7,"last_gen_throughput":1.5},{}]}`
	const ofSGLang = "sglang.chunked_prefill_size=-1 sglang.max_prefill_tokens=512 sglang.schedule_policy=fcfs"
	for _, c := range []struct {
		software string
		pages    pages
		config   string
		limits   rundir.Limits
	}{
		{
			"vllm", vllm,
			"cache_config.block_size=16 cache_config.enable_prefix_caching=true " +
				"cache_config.kv_cache_memory_bytes=4096000 machine.nvidia_driver_version=580.65.06 " +
				"vllm.model_config.hf_token=REDACTED vllm.model_config.tokenizer=Qwen/Qwen3-8B " +
				"vllm.parallel_config.tensor_parallel_size=2 vllm.scheduler_config.max_num_batched_tokens=2048 " +
				"vllm.scheduler_config.max_num_seqs=8 vllm_variables.VLLM_USE_X=true",
			rundir.Limits{
				KVTokens: 2000, KVBlocks: 126, KVBytesPerToken: 8192,
				MaxRunning: 16, MaxBatchTokens: 4096, GPUsPerEngine: 2,
			},
		},
		{
			"a gateway", pages{"/metrics": `vllm:cache_config_info{block_size="16",num_gpu_blocks="9"} 1`},
			"cache_config.block_size=16", rundir.Limits{KVBlocks: 9},
		},
		{
			"sglang", pages{"/server_info": sglang},
			ofSGLang, rundir.Limits{KVTokens: 1800, MaxRunning: 14, MaxBatchTokens: 1024},
		},
		{
			"sglang", pages{"/get_server_info": `{"max_running_requests":48}`},
			"sglang.max_running_requests=48", rundir.Limits{MaxRunning: 48},
		},
		{
			"llamacpp", pages{"/props": `{"total_slots":1,"default_generation_settings":{"n_ctx":512},
				"media_marker":"<__media_x__>","is_sleeping":false,"build_info":"b1-3c585b3"}`},
			"llamacpp.build_info=b1-3c585b3 llamacpp.default_generation_settings.n_ctx=512 llamacpp.total_slots=1",
			rundir.Limits{KVTokens: 512, MaxRunning: 1},
		},
		{
			"tensorrt_llm", pages{"/metrics": "[]", "/prometheus/metrics": `trtllm_kv_cache_max_blocks 10
trtllm_kv_cache_tokens_per_block 32
trtllm_max_num_active_requests 4
trtllm_kv_cache_config_info{enable_block_reuse="True",page_size="32"} 1`},
			"trtllm.kv_cache_config.enable_block_reuse=true trtllm.kv_cache_config.page_size=32",
			rundir.Limits{KVTokens: 320, MaxRunning: 4},
		},
		{
			"nvidia", pages{"/metrics": `dynamo_frontend_model_total_kv_blocks{model="m"} 10
dynamo_frontend_model_kv_cache_block_size{model="m"} 16
dynamo_frontend_model_workers{model="m"} 2`},
			"dynamo.kv_cache_block_size=16 dynamo.workers=2", rundir.Limits{KVTokens: 320},
		},
		{"vllm", pages{}, "", rundir.Limits{}},
		{
			"vllm", pages{vllmInfo: `{"vllm_config":"model='m', hf_token='abc'"}`},
			"vllm.hf_token=REDACTED vllm.model=m", rundir.Limits{},
		},
		{
			"a gateway", pages{"/server_info": `{"batch":8,"psk":"plain"}`},
			"server.batch=8 server.psk=REDACTED", rundir.Limits{},
		},
		{"sglang", pages{"/server_info": "<html>", "/get_server_info": `{"error":"no"}`}, "", rundir.Limits{}},
		{"llamacpp", pages{"/props": `{"total_slots":4}` + strings.Repeat(" ", 5<<20)}, "", rundir.Limits{}},
	} {
		got := c.pages.read(t, c.software, "")
		if lines(got.Config) != c.config || got.Limits != c.limits {
			t.Errorf("%s:\n got %s %+v\nwant %s %+v", c.software, lines(got.Config), got.Limits, c.config, c.limits)
		}
	}
}

func TestOnlyFittingPagesAreAskedFor(t *testing.T) {
	for _, c := range []struct{ software, flags, want string }{
		{"openai", "", "/metrics /prometheus/metrics " + vllmInfo + " /server_info"},
		{"openai", "--metrics-url off", ""},
		{"llamacpp", "--metrics-url off", "/props"},
	} {
		url, asked := pages{}.listen(t)
		open(t, url, c.flags).ReadConfig(t.Context(), []rundir.Server{{Software: c.software}})
		if got := strings.Join(asked(), " "); got != c.want {
			t.Errorf("%s with %q was asked for %q, want %q", c.software, c.flags, got, c.want)
		}
	}
}

func TestCachesAndWorkersBehindMetricsURLs(t *testing.T) {
	cache, _ := pages{
		"/metrics": "lmcache_mp_lookup_hit_tokens_total 0",
		"/config":  `{"mp":{"chunk_size":256,"instance_id":"x"}}`,
	}.listen(t)
	one, _ := vllm.listen(t)
	other := maps.Clone(vllm)
	other[vllmInfo] = strings.Replace(other[vllmInfo], `"max_num_seqs":8`, `"max_num_seqs":4`, 1)
	two, _ := other.listen(t)
	exporter, asked := pages{"/metrics": "node_load1 1"}.listen(t)
	var flags string
	for _, url := range []string{cache, one, two, exporter} {
		flags += " --metrics-url " + url + "/metrics"
	}
	router := pages{"/metrics": vllm["/metrics"]}
	got := router.read(t, "vllm", flags)
	if got.Config["lmcache.mp.chunk_size"] != "256" || got.Config["vllm.scheduler_config.max_num_seqs"] != "4 | 8" {
		t.Errorf("got %s, want the cache's chunk size and both workers' limits", lines(got.Config))
	}
	if got.KVTokens != 4000 || got.MaxRunning != 24 || len(asked()) != 1 {
		t.Errorf("got %+v, and the exporter gave %v; want the workers' sums, and one page", got.Limits, asked())
	}
}

func TestNoSecretIsSaved(t *testing.T) {
	for _, members := range []string{
		`"api_key":"hush"`,
		`"adminApiKey":["hush"]`,
		`"api_keys":{"hush":true}`,
		`"ssl_keyfile_password":"hush"`,
		`"tokens":["hush"]`,
		`"pin":4711`,
		`"env":{"MODE":"hush"}`,
		`"launch_command":"serve hush"`,
		`"flags":["--api-key","hush"]`,
		`"model":"m --api-key hush"`,
		`"remote_url":"redis://me:hush@cache:6379/0"`,
		`"remote_url":"redis://me:hush/hush@cache"`,
		`"remote_url":"redis://hush@cache"`,
		`"model_path":"https://store/hush?sig=hush"`,
		`"model_path":"https://store/?a=b@hush"`,
		`"model_path":"me:hush@store/m"`,
		`"extra_config":{"s3":{"thing":"hush"}}`,
		`"storage":"{\"thing\":\"hush\",\"inner\":\"{\\\"secret\\\":\\\"hush\\\"}\"}"`,
		`"storage_type":"{'thing': 'hush'}"`,
		`"s3_thing":"Hush/K7MDENG+bPx"`,
		`"bucket_name":"AKIAHUSH"`,
		`"device":"-----BEGIN PRIVATE KEY-----\nhush"`,
		`"quotas":{"sk-hush":1}`,
		`"served_model_name":"` + secret + `"`,
	} {
		got := lines(pages{"/server_info": `{"tp_size":1,` + members + `}`}.read(t, "sglang", "").Config)
		leaks := func(text string) bool { return strings.Contains(strings.ToLower(got), text) }
		if slices.ContainsFunc([]string{"hush", "4711", secret}, leaks) || !strings.Contains(got, "tp_size=1") {
			t.Errorf("%s was saved as %s", members, got)
		}
	}
}

func TestHarmlessSettingsAreKept(t *testing.T) {
	for members, want := range map[string]string{
		`"long_prefill_token_threshold":512`:            "long_prefill_token_threshold=512",
		`"max_lora_rank":16`:                            "max_lora_rank=16",
		`"kv_connector":"LMCacheConnectorV1"`:           "kv_connector=LMCacheConnectorV1",
		`"cudagraph":"FULL_DECODE_ONLY"`:                "cudagraph=FULL_DECODE_ONLY",
		`"local_disk":"file:///mnt/nvme0/kv"`:           "local_disk=/mnt/nvme0/kv",
		`"remote_url":"redis://me:hush@cache:6379"`:     "remote_url=redis://cache",
		`"extra_config":"{\"use_odirect\":true}"`:       "extra_config.use_odirect=true",
		`"adapters":[{"type":"fs","base_path":"/mnt"}]`: "adapters.0.base_path=/mnt sglang.adapters.0.type=fs",
		`"sizes":[4,16],"ops":["b","a"]`:                "ops=a,b sglang.sizes=4,16",
		`"model":"<b>\u001b[2J"`:                        "model=<b>\uFFFD[2J",
	} {
		got := lines(pages{"/server_info": "{" + members + "}"}.read(t, "sglang", "").Config)
		if got != "sglang."+want {
			t.Errorf("%s was saved as %s, want sglang.%s", members, got, want)
		}
	}
}

func TestAHugeConfigurationIsCutShort(t *testing.T) {
	var members strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&members, `"n%d":1,`, i)
	}
	deep := strings.Repeat("[", 100_000) + "1" + strings.Repeat("]", 100_000)
	body := `{"deep":` + deep + `,"model":"` + strings.Repeat("m/", 5000) + `",` + members.String() + `"end":1}`
	got := pages{"/server_info": body}.read(t, "sglang", "").Config
	if len(got) != 2000 || len(got["sglang.model"]) > 200 {
		t.Errorf("got %d settings and a model of %d bytes, want 2000 and under 200",
			len(got), len(got["sglang.model"]))
	}
}

func TestReadingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		cancel()
		<-req.Context().Done()
	}))
	defer listener.Close()
	found := []rundir.Server{{Software: "vllm"}}
	open(t, listener.URL, "").ReadConfig(ctx, found)
	if found[0].Config != nil {
		t.Errorf("got %v from a server that never answered", found[0].Config)
	}
}
