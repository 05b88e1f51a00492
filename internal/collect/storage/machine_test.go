package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loadgen/internal/scenario"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func devicesOf(t *testing.T, names string) []scenario.Device {
	t.Helper()
	target := scenario.Target{Cache: scenario.Cache{Devices: strings.Split(names, ";")}}
	devices, err := target.ParseDevices()
	must(t, err)
	return devices
}

// describe reads a meter before and after its counters move.
func describe(t *testing.T, meter *Meter, move func()) string {
	t.Helper()
	_, err := meter.Read(t.Context())
	must(t, err)
	move()
	total, err := meter.Read(t.Context())
	must(t, err)
	var text string
	for _, c := range meter.Counters {
		text += fmt.Sprintf("%s %s, ", c.Kind, c.Name)
	}
	text += fmt.Sprintf("read %.0f, wrote %.0f", total.Read, total.Written)
	if len(meter.LeftOut) > 0 {
		text += fmt.Sprint(", without ", meter.LeftOut)
	}
	return text
}

// A fakeMachine has a mount of every kind below its root.
type fakeMachine struct {
	Machine
	t    *testing.T
	root string
}

// fakeMounts has the ID, the parent, the device number, the place, the type, the source and the options of each.
const fakeMounts = `1 0 8:1 / ext4 /dev/root rw
2 1 9:0 @/raid xfs /dev/md0 rw
3 1 9:0 @/bound\040here xfs /dev/md0 rw
4 1 253:0 @/lvm ext4 /dev/mapper/vg-kv rw
5 1 259:1 @/old xfs /dev/nvme0n1 rw
6 1 259:3 @/new xfs /dev/nvme1n1p1 rw
7 1 0:40 @/btrfs btrfs /dev/mapper/vg-kv rw,subvol=/kv
8 1 0:41 @/overlay overlay overlay rw,lowerdir=/l,upperdir=@/bound\040here,workdir=/w
9 1 0:42 @/container overlay overlay rw,lowerdir=/l,upperdir=/var/lib/absent/diff,workdir=/w
10 1 0:43 @/nfs\040share nfs4 filer:/kv rw
11 1 0:43 @/nfs2 nfs4 filer:/kv/part rw
12 1 0:44 @/lustre lustre 10.0.0.1@o2ib:10.0.0.2@o2ib:/scratch/kv rw
13 1 0:45 @/tmp tmpfs tmpfs rw
14 1 0:46 @/s3 fuse.s3fs s3fs rw
15 1 0:47 @/weka wekafs default rw
16 1 7:0 @/loop ext4 /dev/loop0 rw
17 1 0:48 @/covered/deep tmpfs tmpfs rw
18 1 9:0 @/covered xfs /dev/md0 rw
19 1 252:0 @/zram ext4 /dev/zram0 rw
20 1 0:49 @/auto autofs systemd-1 rw
21 20 9:0 @/auto xfs /dev/md0 rw
22 1 1273:181606 @/closed lustre 10.0.0.1@tcp:/home rw`

// fakeDisks has each device's number and name, and how many sectors it reads in a step. It writes twice that.
const fakeDisks = `8 0 sda 3
8 1 sda1 2
8 16 sdb 5
8 17 sdb1 5
8 32 sdc 5
8 48 sdd 7
9 0 md0 10
253 0 dm-0 9
259 1 nvme0n1 0
0 0 nvme0c0n1 20
0 0 nvme0c2n1 30
0 0 nvme0c0n10 1000
259 2 nvme1n1 40
259 3 nvme1n1p1 0
0 0 nvme1c1n1 40
7 0 loop0 1
252 0 zram0 1`

func newFakeMachine(t *testing.T) fakeMachine {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := fakeMachine{Machine{Proc: root + "/proc", Sys: root + "/sys"}, t, root}
	var mountinfo string
	for line := range strings.Lines(strings.NewReplacer(" @", " "+root, "=@", "="+root).Replace(fakeMounts)) {
		f := strings.Fields(line)
		mountinfo += fmt.Sprintf("%s / %s rw shared:1 - %s\n", strings.Join(f[:3], " "), f[3], strings.Join(f[4:], " "))
		must(t, os.MkdirAll(unescape(f[3]), 0o777))
	}
	for path, text := range map[string]string{
		"proc/1/mountinfo":                        mountinfo,
		"sys/class/block/sda/sda1/partition":      "1",
		"sys/class/block/sdb/sdb1/partition":      "1",
		"sys/class/block/md0/slaves/sdb1":         "",
		"sys/class/block/md0/slaves/sdc":          "",
		"sys/class/block/dm-0/slaves/md0":         "",
		"sys/class/block/dm-0/dm/name":            "vg-kv\n",
		"sys/class/block/loop0/loop/dio":          "0\n",
		"sys/class/block/loop0/loop/backing_file": root + "/raid/image\n",
		"sys/fs/btrfs/0f1e/devices/dm-0":          "",
		"sys/fs/btrfs/0f1e/devices/sdd":           "",
		"sys/class/net/bond0/lower_eth0":          "",
		"raid/image":                              "",
	} {
		m.write(path, "%s", text)
	}
	for link, target := range map[string]string{
		"proc/self": "1", "link": "raid", "sys/class/block/sda1": "sda/sda1", "sys/class/block/sdb1": "sdb/sdb1",
	} {
		must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	m.count(1)
	return m
}

func (m fakeMachine) write(path, format string, args ...any) {
	path = filepath.Join(m.root, path)
	must(m.t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(m.t, os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o666))
}

// count sets every counter to where it stands after some steps.
func (m fakeMachine) count(steps int) {
	var diskstats string
	for line := range strings.Lines(fakeDisks) {
		var major, minor, sectors int
		var name string
		_, err := fmt.Sscan(line, &major, &minor, &name, &sectors)
		must(m.t, err)
		sectors *= steps
		diskstats += fmt.Sprintf("%d %d %s 1 0 %d 0 1 0 %d 0 0 0 0\n", major, minor, name, sectors, 2*sectors)
	}
	m.write("proc/diskstats", "%s", diskstats)

	const nfs = "device filer:/kv mounted on %s/%s with fstype nfs4 statvers=1.1\n\tage:\t5\n" +
		"\tbytes:\t%[3]d0000 %[3]d0000 0 0 %[3]d00 %[3]d0 1 1\n\tper-op statistics\n\tREAD: 1 1 0 9 9 0 0 0 0\n\n"
	m.write("proc/1/mountstats", "device /dev/root mounted on / with fstype ext4\n%s%s",
		fmt.Sprintf(nfs, m.root, `nfs\040share`, steps), fmt.Sprintf(nfs, m.root, "nfs2", steps))

	const lustre = "snapshot_time 1.5 secs.nsecs\nread_bytes 4 samples [bytes] 1 9 %d00 81\n" +
		"ost_read 4 samples [usec] 1 2 3\n"
	for _, name := range []string{
		"osc/scratch-OST0000-osc-ffff01", "osc/scratch-OST0001-osc-ffff01",
		"osc/scratch-OST0000-osc-MDT0000", "osc/other-OST0000-osc-ffff02", "llite/scratch-ffff01",
	} {
		m.write("sys/kernel/debug/lustre/"+name+"/stats", lustre, steps)
	}
	m.write("proc/fs/lustre/osc/scratch-OST0002-osc-ffff01/stats", "write_bytes 1 samples [bytes] 1 1 %d\n", steps)

	const counters = " %[1]d000 1 0 0 0 0 0 0 %[1]d0 1 0 0 0 0 0 0\n"
	m.write("proc/net/dev", "Inter-|\n face |\n bond0:"+counters+"  eth0:"+counters, steps)
	for _, port := range []string{"1", "2"} {
		m.write("sys/class/infiniband/mlx5_0/ports/"+port+"/counters/port_rcv_data", "%d00\n", steps)
		m.write("sys/class/infiniband/mlx5_0/ports/"+port+"/counters/port_xmit_data", "%d\n", steps)
	}
}

func TestFindsTheCountersOfThisMachine(t *testing.T) {
	m := newFakeMachine(t)
	const raid = "block md0, read 5120, wrote 10240"
	for names, want := range map[string]string{
		"sda":                "block sda, read 1536, wrote 3072",
		"/dev/sda1":          "block sda1, read 1024, wrote 2048",
		"@":                  "block sda1, read 1024, wrote 2048",
		"@/raid":             raid,
		"@/link/":            raid,
		"@/bound here":       raid,
		"@/overlay":          raid,
		"@/covered/deep":     raid,
		"@/auto":             raid,
		"@/raid;@/link;md0":  raid,
		"sdc;@/raid;sdb":     raid + ", without [sdc sdb]",
		"sda1;sda":           "block sda, read 1536, wrote 3072, without [sda1]",
		"sda;sdd":            "block sda, block sdd, read 5120, wrote 10240",
		"@/lvm;sdb1":         "block dm-0, read 4608, wrote 9216, without [sdb1]",
		"@/btrfs":            "block dm-0, block sdd, read 8192, wrote 16384",
		"@/loop;md0":         "buffered_loop loop0, read 512, wrote 1024, without [md0]",
		"@/old":              "block nvme0n1, read 25600, wrote 51200",
		"@/new":              "block nvme1n1, read 20480, wrote 40960",
		"nvme1c1n1;nvme1n1":  "block nvme1n1, read 20480, wrote 40960, without [nvme1c1n1]",
		"@/nfs share;@/nfs2": "nfs @/nfs share, read 100, wrote 10",
		"@/lustre":           "lustre scratch, read 200, wrote 1",
		"net:eth0;net:bond0": "network bond0, read 1000, wrote 10, without [eth0]",
		"rdma:mlx5_0/2":      "rdma mlx5_0/2, read 400, wrote 4",
		"rdma:mlx5_0":        "rdma mlx5_0/1, rdma mlx5_0/2, read 800, wrote 8",
		"@/tmp":              "which is memory; name a folder on a device",
		"@/zram":             "zram0, which is memory",
		"@/s3":               "of type fuse.s3fs, which a program serves",
		"@/weka":             "Weka's own count of bytes read with metric:SERIES",
		"@/container":        "put the cache on a volume",
		"@/closed":           "osc.home-OST*.stats cannot be read; run as root",
		"@/absent":           "create it in --before-target",
		"sdz":                `no device "sdz"; those that have read anything are: dm-0, loop0, md0`,
		"net:eth9":           "those with traffic are: bond0, eth0",
		"rdma:mlx5_0/3":      `it has ["mlx5_0"]`,
	} {
		m.count(1)
		meter, err := m.Find(devicesOf(t, strings.ReplaceAll(names, "@", m.root)))
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v, want %q", names, err, want)
			}
			continue
		}
		if got := strings.ReplaceAll(describe(t, meter, func() { m.count(2) }), m.root, "@"); got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func TestOnlySeveralDevicesOrALinkMayCountCopies(t *testing.T) {
	m := newFakeMachine(t)
	for names, want := range map[string]bool{"@/raid": false, "@/old": false, "@/btrfs": true, "net:eth0": true} {
		meter, err := m.Find(devicesOf(t, strings.ReplaceAll(names, "@", m.root)))
		must(t, err)
		if meter.MayCountCopies != want {
			t.Errorf("%s: got %v, want %v", names, meter.MayCountCopies, want)
		}
	}
}

func TestAPathThatFailsKeepsItsBytes(t *testing.T) {
	m := newFakeMachine(t)
	meter, err := m.Find(devicesOf(t, "nvme0n1"))
	must(t, err)
	got := describe(t, meter, func() {
		m.write("proc/diskstats", "0 0 nvme0c0n1 1 0 21 0 1 0 40 0 0 0 0\n0 0 nvme0c3n1 1 0 1 0 0 0 0 0 0 0 0\n")
	})
	if want := "block nvme0n1, read 1024, wrote 0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
