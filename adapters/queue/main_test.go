package queue_test

import (
	"testing"

	"github.com/haru/haru/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
