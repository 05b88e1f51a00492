package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncFileSystems flushes only the folders' own file systems, if it can.
func syncFileSystems(folders []string) {
	for _, folder := range folders {
		f, err := os.Open(folder)
		if err == nil {
			err = unix.Syncfs(int(f.Fd()))
			_ = f.Close()
		}
		if err != nil {
			unix.Sync()
		}
	}
}
