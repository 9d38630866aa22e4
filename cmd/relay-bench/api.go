package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// api calls the relay or Outpost and gives back the bytes, so that timing a call does not time a decoder.
type api struct{ base, key string }

func (a api) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.base+path, strings.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	request.Header.Set("Authorization", "Bearer "+a.key)
	request.Header.Set("Content-Type", "application/json")
	return fetch(http.DefaultClient, request)
}

func (a api) get(ctx context.Context, path string) ([]byte, error) {
	return a.call(ctx, http.MethodGet, path, "")
}

// fetch reads a response, and takes anything but a 2xx for an error.
func fetch(client *http.Client, request *http.Request) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %.300s", response.Status, answer)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", request.Method, request.URL.Path, err)
	}
	return answer, nil
}
