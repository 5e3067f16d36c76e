package pmi

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// maxPiece keeps a request within the one read of 1024 bytes that Slurm gives it.
	maxPiece = 640
	// more ends every piece of a value but the last.
	more = "+"
)

// A Client is one rank's connection to its launcher. It is not safe for
// concurrent use, but for Abort and Close.
type Client struct {
	stream  io.ReadWriteCloser
	replies *bufio.Scanner
	space   string // the name of the job's keys
	piece   int    // how much of a value goes under one key
}

// NewClient returns a client that must first Init.
func NewClient(stream io.ReadWriteCloser) *Client {
	c := &Client{stream: stream, replies: bufio.NewScanner(stream), piece: maxPiece}
	c.replies.Buffer(nil, maxLine)
	return c
}

// Init greets the launcher. Slurm accepts version 1.1 exactly.
func (c *Client) Init() error {
	if _, err := c.call("init pmi_version=1 pmi_subversion=1", "response_to_init"); err != nil {
		return err
	}
	maxes, err := c.call("get_maxes", "maxes")
	if err != nil {
		return err
	}
	const overhead = len(more) + 1 // the limit counts the zero that ends a C string
	if limit, _ := strconv.Atoi(maxes["vallen_max"]); limit > overhead {
		c.piece = min(c.piece, limit-overhead)
	}
	reply, err := c.call("get_my_kvsname", "my_kvsname")
	c.space = reply["kvsname"]
	return err
}

// Put publishes a value that is not empty. Others can get it after a barrier.
func (c *Client) Put(key string, value []byte) error {
	text := base64.RawURLEncoding.EncodeToString(value) // the protocol has no escapes
	for i := 0; text != ""; i++ {
		piece := text[:min(len(text), c.piece)]
		if text = text[len(piece):]; text != "" {
			piece += more
		}
		if _, err := c.call(fmt.Sprintf("put kvsname=%s key=%s-%d value=%s", c.space, key, i, piece), "put_result"); err != nil {
			return err
		}
	}
	return nil
}

// Get returns what a rank has put.
func (c *Client) Get(key string) ([]byte, error) {
	var text strings.Builder
	for i, continued := 0, true; continued; i++ {
		reply, err := c.call(fmt.Sprintf("get kvsname=%s key=%s-%d", c.space, key, i), "get_result")
		if err != nil {
			return nil, err
		}
		var piece string
		piece, continued = strings.CutSuffix(reply["value"], more)
		text.WriteString(piece)
	}
	return base64.RawURLEncoding.DecodeString(text.String())
}

// Barrier waits for every rank.
func (c *Client) Barrier() error {
	_, err := c.call("barrier_in", "barrier_out")
	return err
}

// Finalize tells the launcher that this rank has finished well.
func (c *Client) Finalize() error {
	_, err := c.call("finalize", "finalize_ack")
	return err
}

// Abort asks the launcher to kill the job. There is no reply.
func (c *Client) Abort(status int) {
	_, _ = io.WriteString(c.stream, "cmd=abort exitcode="+strconv.Itoa(status)+"\n")
}

// Close hangs up, which also ends a call that waits.
func (c *Client) Close() { _ = c.stream.Close() }

func (c *Client) call(request, want string) (map[string]string, error) {
	name, _, _ := strings.Cut(request, " ")
	if _, err := io.WriteString(c.stream, "cmd="+request+"\n"); err != nil {
		return nil, fmt.Errorf("PMI %s: %w", name, err)
	}
	if !c.replies.Scan() {
		return nil, fmt.Errorf("PMI %s: %w", name, errors.Join(errors.New("the launcher hung up"), c.replies.Err()))
	}
	reply := parse(c.replies.Text())
	if reply["cmd"] != want || reply["rc"] != "" && reply["rc"] != "0" {
		return nil, fmt.Errorf("PMI %s: the launcher answered %.200q", name, c.replies.Text())
	}
	return reply, nil
}
